package nimbus

import (
	"bytes"
	"slices"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/weir-sidecar/weir/integration/internal/nimbus/wire"
)

// unknownFields has a field of each type, under ids that no version of Storm uses.
var unknownFields = []byte{
	thrift.BOOL, 0, 90, 1,
	thrift.BYTE, 0, 91, 0xff,
	thrift.I16, 0, 92, 0x80, 1,
	thrift.I64, 0, 93, 0x7f, 2, 3, 4, 5, 6, 7, 8,
	thrift.DOUBLE, 0, 94, 0x7f, 0xf8, 0, 0, 0, 0, 0, 1,
	thrift.SET, 0, 95, thrift.STRING, 0, 0, 0, 2, 0, 0, 0, 1, 0xac, 0, 0, 0, 0,
	thrift.MAP, 0, 96, thrift.I32, thrift.LIST, 0, 0, 0, 1, 0, 0, 0, 7, thrift.STRUCT, 0, 0, 0, 1, thrift.STOP,
}

func encode(t *testing.T, s thrift.TStruct) []byte {
	t.Helper()
	data, err := thrift.NewTSerializer().Write(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func graphFromANewerStorm(t *testing.T, hint int32, settings string) []byte {
	known := encode(t, &wire.Graph{
		Bolts: map[string]*wire.Stage{"count": {
			Program: &wire.Program{Serialized: []byte("\xac\xed\x00\x05")},
			Wiring:  &wire.Wiring{Hint: &hint, Settings: &settings},
		}},
		DependencyJars: []string{"dep-a.jar"},
	})
	return slices.Concat(known[:len(known)-1], unknownFields, []byte{thrift.STOP})
}

func TestADefinitionKeepsAllThatIsNotChanged(t *testing.T) {
	read := graphFromANewerStorm(t, 1, `{"big":9007199254740993,"ratio":1.0}`)
	topology, err := ParseUserTopology(read)
	if err != nil {
		t.Fatal(err)
	}
	if written := encode(t, topology.graph); !bytes.Equal(written, read) {
		t.Errorf("unchanged, it is written as\n%q, and was\n%q", written, read)
	}

	topology.SetExecutors(map[string]int{"count": 3, "__acker": 2})
	if err := topology.EditSettings("count", func(s RawSettings) { s.Set("new", 12) }); err != nil {
		t.Fatal(err)
	}
	want := graphFromANewerStorm(t, 3, `{"big":9007199254740993,"new":12,"ratio":1.0}`)
	if written := encode(t, topology.graph); !bytes.Equal(written, want) {
		t.Errorf("changed, it is written as\n%q, want\n%q", written, want)
	}
}

func TestADefinitionThatIsCutShortIsRefused(t *testing.T) {
	whole := graphFromANewerStorm(t, 1, "{}")
	for length := range len(whole) {
		if _, err := ParseUserTopology(whole[:length]); err == nil {
			t.Errorf("%d of its %d bytes pass for a topology", length, len(whole))
		}
	}
}
