package pool

import (
	"fmt"
	"testing"

	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// pump keeps the window full, as a driver does. One operation is one point.
func pump(b *testing.B, p *Pool) {
	s, err := p.Open(Run{Inputs: []string{"x", "y"}, Derived: 1})
	must(b, err)
	var answers Answers
	var numbers []uint64
	var points []float64
	b.ReportAllocs()
	b.ResetTimer()
	for asked, told := 0, 0; told < b.N; told += len(answers.Numbers) {
		numbers, points = numbers[:0], points[:0]
		for depth := min(s.Depth(), 1<<16); asked < min(told+depth, b.N); asked++ {
			numbers, points = append(numbers, uint64(asked)), append(points, float64(asked)/7, testY)
		}
		s.Submit(numbers, points)
		<-s.Ready()
		must(b, s.Take(&answers))
	}
}

func BenchmarkScheduling(b *testing.B) {
	for _, workers := range []int{2, 1000} {
		b.Run(fmt.Sprint(workers, " workers"), func(b *testing.B) {
			p := testPool(b, calm)
			for range workers {
				addFunc(b, p, &pb.DescribeResponse{}, exact)
			}
			pump(b, p)
		})
	}
}

// These two include the program's own reading and printing.

func BenchmarkCommand(b *testing.B) {
	p := testPool(b, calm)
	must(b, p.StartCommand(program(2, "")))
	pump(b, p)
}

func BenchmarkAddress(b *testing.B) {
	address, _ := listen(b, anyPort, group(b, 2, ""))
	p := testPool(b, calm)
	must(b, p.Dial(b.Context(), []string{address}, auth.Options{}))
	pump(b, p)
}
