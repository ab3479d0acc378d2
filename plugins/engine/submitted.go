package engine

// SubmissionReader is an engine that knows the sizes with which a topology was submitted, however it was resized since.
type SubmissionReader interface {
	// Submission answers as of the latest Observe, by the topology's ID.
	Submission(topology string) (_ Submission, known bool)
}

// Submission is the sizes with which a topology began.
type Submission struct {
	// Executors are by component.
	Executors map[string]int
	Workers   int
}
