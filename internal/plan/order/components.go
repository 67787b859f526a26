package order

// components numbers the strongly connected components of a graph, by Tarjan's algorithm.
func components(after [][]Node) []int32 {
	index, lowest, component := make([]int32, len(after)), make([]int32, len(after)), make([]int32, len(after))
	var stack []Node
	var visited int32
	var visit func(Node)
	visit = func(n Node) {
		visited++
		index[n], lowest[n] = visited, visited
		stack = append(stack, n)
		for _, next := range after[n] {
			if index[next] == 0 {
				visit(next)
			}
			if component[next] == 0 { // it is still on the stack
				lowest[n] = min(lowest[n], lowest[next])
			}
		}
		for lowest[n] == index[n] && component[n] == 0 {
			component[stack[len(stack)-1]] = index[n]
			stack = stack[:len(stack)-1]
		}
	}
	for n := range after {
		if index[n] == 0 {
			visit(Node(n))
		}
	}
	return component
}
