package nimbus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/weir-sidecar/weir/integration/internal/nimbus/wire"
)

// The ids of the fields of Graph, Stage and Wiring that a UserTopology reads or changes.
const (
	spoutsField, boltsField, dependencyJarsField = 1, 2, 5
	wiringField                                  = 2
	hintField, settingsField                     = 3, 4
)

// RawSettings are settings with each value as Nimbus wrote it, so that no number loses its type or a digit.
type RawSettings map[string]json.RawMessage

// Set replaces a setting. The value must be one that encoding/json can write.
func (s RawSettings) Set(key string, value any) { s[key], _ = json.Marshal(value) }

// Get decodes a setting into a pointer, and reports whether it has that type.
func (s RawSettings) Get(key string, into any) bool { return json.Unmarshal(s[key], into) == nil }

func decodeRawSettings(text []byte) (RawSettings, error) {
	var settings RawSettings
	if len(text) > 0 && json.Unmarshal(text, &settings) != nil {
		// The parser's own message quotes the text, which may be a password.
		return nil, errors.New("the settings are not a JSON object")
	}
	if settings == nil {
		settings = RawSettings{}
	}
	return settings, nil
}

// RawTopologySettings is TopologySettings, for settings that are to be submitted again.
func (c Deployer) RawTopologySettings(ctx context.Context, id string) (RawSettings, error) {
	what := "read the settings of " + id
	return read(ctx, c.Client, what, func(ctx context.Context, api wire.Master) (RawSettings, error) {
		text, err := api.GetTopologyConf(ctx, id)
		if err != nil {
			return nil, err
		}
		return decodeRawSettings([]byte(text))
	})
}

// UserTopology is a topology's definition without the components that Storm adds, in the form in which it is
// submitted. Its serialized objects stay bytes. Whatever is not changed through a method is submitted as it was read.
type UserTopology struct{ graph *value }

// UserTopology returns a topology's definition in Thrift's binary form, for [ParseUserTopology], or [ErrNotAlive].
func (c Deployer) UserTopology(ctx context.Context, id string) (encoded []byte, _ error) {
	what := "read the definition of " + id
	return read(ctx, c.Client, what, func(ctx context.Context, api wire.Master) ([]byte, error) {
		const resultField, goneField, deniedField, messageField = 0, 1, 2, 1
		reply := &value{}
		link := api.(*wire.MasterClient).Client_()
		if _, err := link.Call(ctx, "getUserTopology", &wire.MasterGetUserTopologyArgs{ID: id}, reply); err != nil {
			return nil, err
		}
		graph := reply.field(resultField, thrift.STRUCT)
		denial := reply.field(deniedField, thrift.STRUCT).field(messageField, thrift.STRING)
		switch {
		case graph != nil:
			return thrift.NewTSerializer().Write(ctx, graph)
		case reply.field(goneField, thrift.STRUCT) != nil:
			return nil, ErrNotAlive
		case denial != nil:
			return nil, &wire.Denied{Message: string(denial.text)}
		}
		return nil, errUnexplained
	})
}

// ParseUserTopology reads what [Deployer.UserTopology] returned.
func ParseUserTopology(encoded []byte) (UserTopology, error) {
	graph := &value{}
	err := thrift.NewTDeserializer().Read(context.Background(), graph, encoded)
	if err != nil || graph.field(spoutsField, thrift.MAP) == nil {
		return UserTopology{}, errors.New("the definition is not a topology in Thrift's binary form")
	}
	return UserTopology{graph}, nil
}

// wirings returns what spouts and bolts have in common, by their names.
func (t UserTopology) wirings() map[string]*value {
	found := map[string]*value{}
	for _, id := range []int16{spoutsField, boltsField} {
		stages := t.graph.field(id, thrift.MAP)
		for i := 0; stages != nil && i < len(stages.items); i += 2 {
			if wiring := stages.items[i+1].field(wiringField, thrift.STRUCT); wiring != nil {
				found[string(stages.items[i].text)] = wiring
			}
		}
	}
	return found
}

// Components returns the names of its spouts and bolts, in order.
func (t UserTopology) Components() []string { return slices.Sorted(maps.Keys(t.wirings())) }

// SetExecutors sets the parallelism hints of the components that it has, of those that are named.
func (t UserTopology) SetExecutors(executors map[string]int) {
	for name, wiring := range t.wirings() {
		if executors[name] > 0 {
			wiring.setField(hintField, intValue(executors[name]))
		}
	}
}

// EditSettings changes a component's own settings.
func (t UserTopology) EditSettings(component string, edit func(RawSettings)) error {
	wiring := t.wirings()[component]
	if wiring == nil {
		return fmt.Errorf("it has no component %q", component)
	}
	var text []byte
	if present := wiring.field(settingsField, thrift.STRING); present != nil {
		text = present.text
	}
	settings, err := decodeRawSettings(text)
	if err != nil {
		return fmt.Errorf("component %q: %w", component, err)
	}
	edit(settings)
	text, err = json.Marshal(settings)
	wiring.setField(settingsField, textValue(string(text)))
	return err
}

// DependencyJars returns the keys of the blobs that "storm jar --jars" made. Nimbus deletes them after a kill.
func (t UserTopology) DependencyJars() (keys []string) {
	if list := t.graph.field(dependencyJarsField, thrift.LIST); list != nil {
		for _, key := range list.items {
			keys = append(keys, string(key.text))
		}
	}
	return keys
}

// SetDependencyJars replaces those keys.
func (t UserTopology) SetDependencyJars(keys []string) {
	list := &value{kind: thrift.LIST, itemKinds: []thrift.TType{thrift.STRING}}
	for _, key := range keys {
		list.items = append(list.items, textValue(key))
	}
	t.graph.setField(dependencyJarsField, list)
}
