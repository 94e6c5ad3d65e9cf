package scenarios

import (
	"testing"

	"github.com/limitrig/limitrig/policies/policytest"
)

func TestSchema(t *testing.T) {
	policytest.Schema[Scenario](t, "../docs/schemas/scenario.json", "limitrig scenario", policytest.Texts(t, Library), "traffic: [{rates: 1/s}]")
}
