package engine

// These names are for the tests in package engine_test.

var MaxStepOutput = &maxStepOutput

var Digest = digest
