package codec

// olderGeneratedCode_RunGoGenerateAgain puts its advice in a compile error.
type olderGeneratedCode_RunGoGenerateAgain struct{}

// NewKeys is the first thing that the compiler meets in a package that an earlier evgen
// generated. It stops after ten errors, often before it has reached bus.SupportsVersion1.
//
// Deprecated: run go generate again.
var NewKeys olderGeneratedCode_RunGoGenerateAgain
