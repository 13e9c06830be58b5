apiVersion: v2
name: applications
version: 1.0.0
