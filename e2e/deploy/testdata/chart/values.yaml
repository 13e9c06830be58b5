clusterInstall: true
providerRBAC: {additionalRules: []}
