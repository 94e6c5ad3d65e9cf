package attack

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"sync"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
	"github.com/limitrig/limitrig/sim/recording"
	"github.com/limitrig/limitrig/sim/secret"
)

// A caller is an identity, with the secrets that its labels stand for.
type caller struct {
	evidence.Identity
	// key and ip are put into each request, unless they are empty.
	key, ip string
	headers map[string]string
	used    bool
}

// otherHop fills the hops of a forwarding header that must not matter (TEST-NET-3).
func otherHop(n int) string { return fmt.Sprint("203.0.113.", 1+n%250) }

func (c *caller) sign(p *policies.Policy, r *http.Request) {
	for name, value := range c.headers {
		r.Header.Set(name, value)
	}
	if c.key != "" {
		wire.SetKey(p.Identify.Key, r, c.key)
	}
	if c.ip != "" && p.Identify.IP != nil {
		wire.SetAddress(p.Identify.IP, r, c.ip, otherHop(0), 0)
	}
}

// A registry holds the callers of a run, and makes up new ones.
type registry struct {
	policy   *policies.Policy
	supplied []*caller
	mintKey  bool
	mintIP   bool
	nonce    string
	offset   uint32 // of the first minted address

	mu     sync.Mutex
	used   []evidence.Identity
	minted uint32
	labels map[string]string
}

func newRegistry(c *Config, sample *http.Request, hidden secret.Set) *registry {
	p := c.Policy
	random := sha256.Sum256([]byte(cmp.Or(c.Salt, rand.Text())))
	r := &registry{
		policy: p, mintKey: c.MintKey && p.Identify.Key != nil, mintIP: c.MintIP && p.Identify.IP != nil,
		nonce: hex.EncodeToString(random[4:10]), offset: binary.BigEndian.Uint32(random[:]), labels: map[string]string{},
	}
	identities := []policies.Identity{{Name: "given"}}
	if c.Identities != nil && len(c.Identities.Identities) > 0 {
		identities = c.Identities.Identities
	}
	for _, id := range identities {
		hidden.Add(id.Key)
		for name, value := range id.Headers {
			hidden.AddHeader(name, value)
		}
		r.supplied = append(r.supplied, r.supply(id, sample))
	}
	return r
}

// supply labels an identity by what the policy would see of its requests.
func (r *registry) supply(id policies.Identity, sample *http.Request) *caller {
	c := &caller{Identity: evidence.Identity{Label: id.Name, Attributes: id.All()}, key: id.Key, ip: id.IP, headers: id.Headers}
	request := sample.Clone(sample.Context())
	request.RemoteAddr = evidence.ThisMachine
	c.sign(r.policy, request)
	seen := wire.ReadRequest(r.policy, request, nil).Attributes
	if c.Attributes[policies.AttrIP] = seen[policies.AttrIP]; seen[policies.AttrIP] != request.RemoteAddr {
		c.ip = seen[policies.AttrIP]
	}
	if key := seen[policies.AttrKey]; key != "" {
		c.Attributes[policies.AttrKey] = r.label(policies.AttrKey, key)
	}
	return c
}

// label returns a stand-in for a secret value, the same each time.
func (r *registry) label(attribute, value string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := attribute + "=" + value
	if r.labels[name] == "" {
		r.labels[name] = fmt.Sprintf("<%s %d>", attribute, len(r.labels)+1)
	}
	return r.labels[name]
}

// A change says what a minted caller has of its own.
type change struct{ key, ip, invalid bool }

// everything is all that the target lets us make up.
func (r *registry) everything(invalid bool) change {
	return change{key: r.mintKey || invalid, ip: r.mintIP, invalid: invalid}
}

// mint returns base with a new key, a new address or both.
func (r *registry) mint(base *caller, change change) *caller {
	if !change.key && !change.ip {
		return base
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.minted++
	return r.numbered(base, change, r.minted, r.minted)
}

// Addresses is how many can be made up.
const Addresses = 512 * 254

// fresh begins an idempotency key that no earlier run has used.
func (r *registry) fresh() string { return conform.FreshOperation + r.nonce }

// numbered is mint, given the numbers of the key and of the address.
func (r *registry) numbered(base *caller, change change, key, address uint32) *caller {
	c := *base
	c.used = false
	c.Label, c.Attributes, c.Minted = fmt.Sprint("minted-", key), maps.Clone(base.Attributes), slices.Clone(base.Minted)
	if change.key {
		if c.key, c.InvalidKey = fmt.Sprintf("limitrig-%s-%d", r.nonce, key), change.invalid; change.invalid {
			c.key = "invalid-" + c.key
		}
		// A made-up key has nothing of the identity that it was made from.
		c.Attributes = map[string]string{policies.AttrKey: "<" + c.Label + ">", policies.AttrIP: base.Attributes[policies.AttrIP]}
		c.Minted = append(c.Minted, policies.AttrKey, policies.AttrOrganisation)
	}
	if change.ip { // 198.18.0.0/15 is reserved for benchmarks. Hosts 0 and 255 are avoided.
		n := (r.offset%Addresses + address) % Addresses
		c.ip = netip.AddrFrom4([4]byte{198, 18 + byte(n/254>>8), byte(n / 254), byte(1 + n%254)}).String()
		c.Attributes[policies.AttrIP], c.Minted = c.ip, append(c.Minted, policies.AttrIP)
	}
	slices.Sort(c.Minted)
	c.Minted = slices.Compact(c.Minted)
	return &c
}

// use records that a caller has sent something, and a new one in the recording.
func (r *registry) use(c *caller, record *recording.Writer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !c.used {
		r.used, c.used = append(r.used, c.Identity), true
		record.Identity(&c.Identity)
	}
}

func (r *registry) hasUsed(c *caller) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return c.used
}

func (r *registry) all() []evidence.Identity {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.used)
}
