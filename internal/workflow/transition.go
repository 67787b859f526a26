package workflow

// Transition is one way out of a stage.
type Transition struct {
	When Condition
	To   Action
	// Pause, if set, is waited out on the way.
	Pause *Pause
}

// Condition is one test of the state, written both for a Choice rule and for a Runner.
type Condition struct {
	// Path, Operator and Value make the Choice rule: the value at Path compares to Value by Operator.
	Path, Operator string
	Value          any
	Holds          func(*State) bool
}

// Pause is a Wait state. Path is where the state machine reads the number that Seconds gives.
type Pause struct {
	Name, Path string
	Seconds    func(*State) int
}

// to is taken when the stage names that action as the next.
func to(action Action) Transition { return Transition{When: asksFor(action), To: action} }

// repeat is the same, after the pause that the stage asked for in State.WaitSeconds.
func repeat(action Action, pause string) Transition {
	return Transition{When: asksFor(action), To: action, Pause: &Pause{
		Name: pause, Path: "$.WaitSeconds", Seconds: func(s *State) int { return s.WaitSeconds },
	}}
}

func asksFor(action Action) Condition {
	return Condition{Path: "$.Next", Operator: "StringEquals", Value: action, Holds: func(s *State) bool { return s.Next == action }}
}

var (
	hasNews = Condition{
		Path: "$.News[0]", Operator: "IsNull", Value: false,
		Holds: func(s *State) bool { return len(s.News) > 0 },
	}
	isEnforcing = Condition{
		Path: "$.Enforcing", Operator: "BooleanEquals", Value: true,
		Holds: func(s *State) bool { return s.Enforcing },
	}
	installsOutOfTime = Condition{
		Path: "$.Installs.OutOfTime", Operator: "BooleanEquals", Value: true,
		Holds: func(s *State) bool { return s.Installs.OutOfTime },
	}
	installsMayRun = Condition{
		Path: "$.Installs.WaitSeconds", Operator: "NumericGreaterThan", Value: 0,
		Holds: func(s *State) bool { return s.Installs.WaitSeconds > 0 },
	}
)
