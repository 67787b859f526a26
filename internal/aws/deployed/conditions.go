package deployed

import (
	"errors"
	"fmt"
)

// choose evaluates only the branch of an Fn::If that is taken.
func (t *Template) choose(argument any) (any, error) {
	arguments, _ := argument.([]any)
	if len(arguments) != 3 {
		return nil, errors.New("Fn::If")
	}
	holds, err := t.holds(map[string]any{"Condition": arguments[0]})
	if err != nil {
		return nil, err
	}
	if holds {
		return t.Resolve(arguments[1])
	}
	return t.Resolve(arguments[2])
}

// holds evaluates a condition. CloudFormation has refused any that refers to itself.
func (t *Template) holds(expression any) (bool, error) {
	call, _ := expression.(map[string]any)
	for function, argument := range call {
		operands, _ := argument.([]any)
		switch {
		case function == "Condition":
			return t.holds(t.Conditions[fmt.Sprint(argument)])
		case function == "Fn::Equals" && len(operands) == 2:
			a, first := t.Resolve(operands[0])
			b, second := t.Resolve(operands[1])
			return fmt.Sprint(a) == fmt.Sprint(b), errors.Join(first, second)
		case function == "Fn::Not" && len(operands) == 1:
			holds, err := t.holds(operands[0])
			return !holds, err
		case function == "Fn::And", function == "Fn::Or":
			decisive := function == "Fn::Or"
			for _, operand := range operands {
				if holds, err := t.holds(operand); holds == decisive || err != nil {
					return holds, err
				}
			}
			return !decisive, nil
		}
	}
	return false, errors.New("a condition")
}
