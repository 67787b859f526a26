package statemachine

import (
	"bytes"
	"encoding/json"
)

// The part of Amazon States Language that the workflow uses.

type machine struct {
	Comment         string `json:",omitempty"`
	ProcessorConfig object `json:",omitempty"`
	StartAt         string
	States          states
}

type state struct {
	name string

	Type           string
	Comment        string    `json:",omitempty"`
	Resource       string    `json:",omitempty"`
	Parameters     object    `json:",omitempty"`
	ItemsPath      string    `json:",omitempty"`
	Branches       []machine `json:",omitempty"`
	ItemProcessor  *machine  `json:",omitempty"`
	ResultPath     string    `json:",omitempty"`
	OutputPath     string    `json:",omitempty"`
	TimeoutSeconds int       `json:",omitempty"`
	Retry          []retrier `json:",omitempty"`
	Catch          []catcher `json:",omitempty"`
	Choices        []choice  `json:",omitempty"`
	Default        string    `json:",omitempty"`
	Seconds        int       `json:",omitempty"`
	SecondsPath    string    `json:",omitempty"`
	Error          string    `json:",omitempty"`
	ErrorPath      string    `json:",omitempty"`
	Cause          string    `json:",omitempty"`
	CausePath      string    `json:",omitempty"`
	Next           string    `json:",omitempty"`
	End            bool      `json:",omitempty"`
}

type retrier struct {
	ErrorEquals     []string
	IntervalSeconds int `json:",omitempty"`
	MaxDelaySeconds int `json:",omitempty"`
	MaxAttempts     int
}

type catcher struct {
	ErrorEquals []string
	ResultPath  string `json:",omitempty"`
	Next        string
}

type choice struct {
	And  []object
	Next string
}

type object = map[string]any

// when checks first that the path is there. A Choice on a missing path is a States.Runtime, which nothing can catch.
func when(path, operator string, value any, next string) choice {
	return choice{And: []object{{"Variable": path, "IsPresent": true}, {"Variable": path, operator: value}}, Next: next}
}

// states is a JSON object that keeps its order, so that the definition reads as the workflow runs.
type states []state

func (list states) MarshalJSON() ([]byte, error) {
	var members [][]byte
	for _, s := range list {
		member, err := json.Marshal(map[string]state{s.name: s})
		if err != nil {
			return nil, err
		}
		members = append(members, member[1:len(member)-1])
	}
	return []byte("{" + string(bytes.Join(members, []byte(","))) + "}"), nil
}
