package celerity_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"sync"

	"github.com/celerity-go/celerity/buffer"
	"github.com/celerity-go/celerity/celerity"
	"github.com/celerity-go/celerity/grid"
	"github.com/celerity-go/celerity/rangemapper"
)

// A solver lives as long as the server does, and takes a step for each request.
type solver struct {
	mu        sync.Mutex // each request has a goroutine of its own
	q         *celerity.Queue
	cur, next buffer.Buffer1[float64]
}

// Step smooths the field once, and returns its first cells.
func (s *solver) Step(cells int) ([]float64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	celerity.For1(s.q, s.cur.Bounds(), smooth{Cur: s.cur.Read(rangemapper.Star(1)), Next: s.next.Write(rangemapper.OneToOne())})
	s.cur, s.next = s.next, s.cur
	return celerity.FenceBox(s.q, s.cur, grid.Size(cells)).Wait()
}

func (s *solver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	cells, _ := strconv.Atoi(r.FormValue("cells"))
	field, err := s.Step(cells)
	if err != nil {
		http.Error(w, "there are no such cells", http.StatusBadRequest)
		return
	}
	fmt.Fprintln(w, field)
}

func ExampleOpen() {
	rt, err := celerity.Open(context.Background(), celerity.WithBackend("go"))
	if err != nil {
		log.Fatal(err)
	}
	q := rt.Queue()
	server := httptest.NewServer(&solver{q: q, cur: buffer.From1(q, []float64{0, 0, 0, 64, 0, 0, 0}), next: buffer.New1[float64](q, 7)})

	for _, cells := range []string{"7", "99", "4"} {
		response, err := http.PostForm(server.URL, map[string][]string{"cells": {cells}})
		if err != nil {
			log.Fatal(err)
		}
		io.Copy(os.Stdout, response.Body)
		response.Body.Close()
	}

	server.Close()
	fmt.Println("closed:", rt.Close())
	// Output:
	// [0 0 16 32 16 0 0]
	// there are no such cells
	// [1 6 15 20]
	// closed: <nil>
}
