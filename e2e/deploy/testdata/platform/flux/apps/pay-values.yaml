image: pay:v1
