package codec

// CompareNumbers returns -1, 0 or 1 as the JSON number a is below, at or above b, by their exact values.
func CompareNumbers(a []byte, b string) int { return parseDecimal(view(a)).compare(parseDecimal(b)) }
