// Goroutines build trees for the collector, beside one that only a signal can preempt.
package main

import (
	"fmt"
	"runtime"
	"sync"
)

type tree struct{ left, right *tree }

func build(depth int) *tree {
	if depth == 0 {
		return &tree{}
	}
	return &tree{build(depth - 1), build(depth - 1)}
}

func (t *tree) size() int {
	if t.left == nil {
		return 1
	}
	return 1 + t.left.size() + t.right.size()
}

func sizeOrZero(t *tree) (size int) {
	defer func() { recover() }()
	return t.size()
}

func main() {
	runtime.GOMAXPROCS(4)
	go func() {
		for {
		}
	}()
	sums := make([]int, 6)
	var group sync.WaitGroup
	for worker := range sums {
		group.Add(1)
		go func(worker int) {
			defer group.Done()
			for round := 0; round < 60; round++ {
				sums[worker] += sizeOrZero(build(7+(round+worker)%6)) + sizeOrZero(nil)
			}
			runtime.GC()
		}(worker)
	}
	group.Wait()
	fmt.Println(sums)
}
