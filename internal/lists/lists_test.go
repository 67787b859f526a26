package lists

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func isEven(n int) bool { return n%2 == 0 }

func TestFiltersLeaveTheirArgumentAsItIs(t *testing.T) {
	numbers := []int{3, 4, 1, 2}
	assert.Equal(t, []int{4, 2}, Only(numbers, isEven))
	assert.Equal(t, []int{3, 1}, Except(numbers, isEven))
	assert.Equal(t, []int{1, 2, 3, 4}, Union(numbers, []int{4, 4}))
	assert.Equal(t, [][]int{{3, 1}, {4, 2}}, GroupBy(numbers, isEven))
	assert.Equal(t, []int{3, 4, 1, 2}, numbers)
}

func TestAddLeavesOutWhatIsThere(t *testing.T) {
	assert.Equal(t, []int{3, 4, 1}, Add([]int{3, 4}, 4, 1, 1))
}

func TestEveryHoldsForNoItems(t *testing.T) {
	assert.True(t, Every(nil, isEven))
	assert.True(t, Every([]int{2, 4}, isEven))
	assert.False(t, Every([]int{2, 3}, isEven))
}
