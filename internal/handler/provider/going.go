package provider

import "context"

// StackIsGoing reports whether this very stack is being deleted or rolled back for good, whatever becomes of its root.
func StackIsGoing(ctx context.Context, api Stacks, id string) (bool, error) {
	stack, err := survivor(ctx, api, id, true)
	return err == nil && stack == nil, err
}
