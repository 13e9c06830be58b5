resources: [../base]
components: [../slow]
