package rego

// Parse lets the tests give OPA's evaluator a module in either syntax.
var Parse = parse
