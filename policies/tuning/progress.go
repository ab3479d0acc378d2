package tuning

import "encoding/json"

// Stage is how far a tuning policy is with a topology.
type Stage string

const (
	// Searching includes any wait for readings or for the guard.
	Searching Stage = "searching"
	// Concluding is on the way to the winner or the original settings.
	Concluding Stage = "concluding"
	// Finished is there.
	Finished Stage = "finished"
	// Stopped has the original settings, and more to try.
	Stopped Stage = "stopped"
	// Suspended is the same, until restarts or the load allow for trials again.
	Suspended Stage = "suspended"
	// Refused is for a topology that cannot be tuned as asked.
	Refused Stage = "refused"
)

// Progress is the details of a tuning policy's proposal.
type Progress struct {
	// Request is that of the [Caller] whom this answers.
	Request string `json:"request,omitempty"`
	Stage   Stage  `json:"stage"`
	// Problem says why it is refused or suspended, or did not get to the settings to end with.
	Problem string `json:"problem,omitempty"`
	Run     *Run   `json:"run,omitempty"`
	// Submit, unless nil, is what the caller is to submit the topology with.
	Submit *Values `json:"submit,omitempty"`
}

// Caller is the option by which a program follows a search, and may submit the topology for each trial.
type Caller struct {
	// Request is any text that differs from the last.
	Request string `json:"request,omitempty"`
	// Jar, unless empty, stands for the code that the caller submits. The policy then changes nothing itself.
	Jar string `json:"jar,omitempty"`
	// Submitted is the latest attempt at that.
	Submitted *Submission `json:"submitted,omitempty"`
	// Memo is the caller's own.
	Memo json.RawMessage `json:"memo,omitempty"`
}

// Submission is some settings that were submitted, and the ID that they got, or why they got none.
type Submission struct {
	Values  Values `json:"values"`
	ID      string `json:"id,omitempty"`
	Failure string `json:"failure,omitempty"`
}

func (c *Caller) read(option any) error {
	text, err := json.Marshal(option)
	if err == nil {
		err = json.Unmarshal(text, c)
	}
	return err
}
