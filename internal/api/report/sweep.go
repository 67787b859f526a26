package report

import (
	"fmt"
	"strings"
	"time"
)

// SweepVersion is the format of a stored Sweep.
const SweepVersion = 1

// maxSweepReason bounds Sweep.Reason after JSON escaping. With the ids of a response it stays under CloudFormation's 4,096 bytes.
const maxSweepReason = 3000

// Sweep is what happened in AWS once the cluster had gone.
type Sweep struct {
	Version   int       `json:"version"`
	Succeeded bool      `json:"succeeded"`
	Mode      string    `json:"mode"`
	StackID   string    `json:"stackId"`
	Cluster   string    `json:"cluster"`
	Region    string    `json:"region"`
	Started   time.Time `json:"started"`
	Finished  time.Time `json:"finished"`
	// Causes is empty exactly when the sweep succeeded.
	Causes []Cause `json:"causes,omitempty"`
	Notes  []Note  `json:"notes,omitempty"`
}

// Reason is a failed sweep for CloudFormation: as many causes as fit, each with its next step.
func (s Sweep) Reason() string {
	closing := "Then delete the stack again."
	if _, name, ok := strings.Cut(s.StackID, ":stack/"); ok {
		name, _, _ = strings.Cut(name, "/")
		closing += " More: helm-teardown leftovers --stack " + Clip(name, 128)
	}
	var b strings.Builder
	for i, cause := range s.Causes {
		line := fmt.Sprintf("%s Next: %s.\n", Clip(cause.Headline(), maxOpening), Clip(cause.Advice(), 2*maxLine))
		if JSONSize(b.String()+line+"And 100000 more causes.\n"+closing) > maxSweepReason {
			fmt.Fprintf(&b, "And %s.\n", Count(len(s.Causes)-i+s.Causes[len(s.Causes)-1].More, "more cause"))
			break
		}
		b.WriteString(line)
	}
	return b.String() + closing
}

// Text is the whole of it for a terminal.
func (s Sweep) Text() string {
	verdict := "failed after"
	if s.Succeeded {
		verdict = "succeeded in"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "The sweep after the cluster (%s) %s %s.\n", Plain(s.Mode), verdict, Span(s.Finished.Sub(s.Started)))
	for _, cause := range s.Causes {
		fmt.Fprintf(&b, "\n%s\n  Next: %s and delete the stack again.\n", cause.Headline(), cause.Advice())
		if cause.More > 0 {
			fmt.Fprintf(&b, "\nAnd %s.\n", Count(cause.More, "more cause"))
		}
	}
	return b.String() + NotesText(s.Notes)
}
