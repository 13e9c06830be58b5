image: cart:v1
steps:
- setWeight: 25
- pause: {}
