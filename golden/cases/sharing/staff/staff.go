// Package staff stands for types that a team has written by hand.
package staff

// Clerk is the schema in clerk.yaml.
type Clerk struct {
	Badge int `json:"badge"`
}
