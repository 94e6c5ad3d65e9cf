package redistest_test

import (
	"testing"
	"time"

	"github.com/limitrig/limitrig/reference/redisstore"
	"github.com/limitrig/limitrig/reference/redisstore/redistest"
)

func TestTheServerAnswers(t *testing.T) {
	server, err := redisstore.Open(redistest.Start(t), 5*time.Second)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if err := server.Ping(t.Context()); err != nil {
		t.Error(err)
	}
}
