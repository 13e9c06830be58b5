image: search:v1
