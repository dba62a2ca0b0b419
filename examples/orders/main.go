// Orders is a small service made from orders.asyncapi.yaml.
package main

//go:generate go tool evgen generate orders.asyncapi.yaml --out orders

func main() {}
