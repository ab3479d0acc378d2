package storm

import (
	"slices"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

func TestOnlyErrorsThatEndedAWorkerAreCrashes(t *testing.T) {
	const fatal = "java.lang.RuntimeException: java.lang.RuntimeException: wrapped\nover two lines\n" +
		"\tat org.apache.storm.utils.Utils$1.run(Utils.java:413)\n\tat " +
		"java.base/java.lang.Thread.run(Thread.java:840)\n" +
		"Caused by: java.lang.RuntimeException: wrapped\n\tat " +
		"org.apache.storm.executor.Executor.accept(Executor.java:305)\n" +
		"Caused by: java.lang.OutOfMemoryError: Java heap space\n\tat com.example.Enrich.prepare(Enrich.java:9)\n"
	const reported = "java.io.IOException: the database is slow\n\tat com.example.Enrich.execute(Enrich.java:20)\n" +
		"\tat org.apache.storm.utils.Utils$1.run(Utils.java:398)\n"
	at := func(second int64) time.Time { return time.Unix(1_700_000_000+second, 0) }
	got := crashesOf([]nimbus.Failure{
		{At: at(0), Host: "a", Port: 1, Trace: fatal},
		{At: at(1), Host: "a", Port: 1, Trace: fatal}, // another executor of the same worker
		{At: at(9), Host: "a", Port: 2, Trace: reported},
		{At: at(15), Host: "a", Port: 1, Trace: fatal},
	})
	const cause = "java.lang.OutOfMemoryError: Java heap space"
	want := []instrumentation.Crash{{At: at(0), Worker: "a:1", Cause: cause}, {At: at(15), Worker: "a:1", Cause: cause}}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
