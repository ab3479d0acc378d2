package zookeeper

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
)

// The file holds each node's value, in Base64. Its first entry is in two parts.
func TestTheFirstVersionOfTheLayoutOpens(t *testing.T) {
	var nodes map[string][]byte
	data, _ := os.ReadFile("testdata/version1.json")
	if err := json.Unmarshal(data, &nodes); err != nil {
		t.Fatal(err)
	}
	s := &session{root: "/weir"}
	get := func(node string) ([]byte, error) { return nodes[node], nil }
	if err := checkLayout(nodes[s.root]); err != nil {
		t.Error(err)
	}
	want := map[string][]byte{"kept": []byte("one"), "changed": []byte("new"), "empty": {}}
	if err := s.store.read(s.journal(), get); err != nil || !reflect.DeepEqual(s.store.values, want) {
		t.Errorf("got %q, %v", s.store.values, err)
	}

	changes := map[string][]byte{"changed": []byte("new"), "deleted": nil, "empty": {}}
	if got, err := unpack(s.store.pack(changes)); err != nil || !reflect.DeepEqual(got, changes) {
		t.Errorf("what is written now reads as %q, %v", got, err)
	}

	nodes["/weir/journal/B"] = nil
	if err := s.store.read(s.journal(), get); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("without a part: %v", err)
	}
}

func TestALaterLayoutIsRefused(t *testing.T) {
	if err := checkLayout([]byte("2")); err == nil || !strings.Contains(err.Error(), "upgrade Weir") {
		t.Errorf("got %v", err)
	}
}
