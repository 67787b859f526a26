package awsrig

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Execution is one run of a state machine.
type Execution struct {
	StateMachine     string
	Name             string
	Status           string
	Started, Stopped time.Time
	Input, Output    json.RawMessage
	Error, Cause     string
	History          []HistoryEvent
}

// HistoryEvent is one entry of an execution's history.
type HistoryEvent struct {
	Type string
	Time time.Time
	// Details is the event's "...EventDetails" member, whichever it has.
	Details EventDetails
}

// EventDetails has the members that the kinds of event share. Name is a state's.
type EventDetails struct{ Name, Input, Output, Parameters, Error, Cause string }

// UnmarshalJSON reads an event as GetExecutionHistory gives it.
func (e *HistoryEvent) UnmarshalJSON(data []byte) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	for name, value := range members {
		var into any
		switch {
		case name == "type":
			into = &e.Type
		case name == "timestamp":
			into = &e.Time
		case strings.HasSuffix(name, "EventDetails"):
			into = &e.Details
		default:
			continue
		}
		if err := json.Unmarshal(value, into); err != nil {
			return err
		}
	}
	return nil
}

// States names the states entered, in order.
func (e Execution) States() []string {
	var names []string
	for _, event := range e.History {
		if strings.HasSuffix(event.Type, "StateEntered") {
			names = append(names, event.Details.Name)
		}
	}
	return names
}

// Executions lists, oldest first, the executions of the state machines whose names begin with prefix.
// A machine that its template does not name is "STACK-LOGICALID-SUFFIX". Unlike AWS, the rig remembers
// the executions of a machine that has been deleted.
func (a *AWS) Executions(ctx context.Context, prefix string) (executions []Execution, err error) {
	err = a.moto.control(ctx, http.MethodGet, "executions?machine="+url.QueryEscape(":stateMachine:"+prefix), nil, &executions)
	return executions, err
}
