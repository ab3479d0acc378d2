GOLANGCI_LINT_VERSION := v2.15.0
TOOLS := $(CURDIR)/.tools
LINT := $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
EMBEDDER := sidecar/example
RIVAL := integration/e2e/bench/internal/flink
PYTHON := $(TOOLS)/python
PYTHON_EXAMPLE := plugins/examples/backlog
PYTHON_TOOLS := grpcio-tools==1.86.0 mypy==2.5.0 ruff==0.17.8 types-protobuf==7.37.0.20261218
WEB := sidecar/internal/web
WEB_TOOLS := eslint@10.17.0 @eslint/js@10.0.1 typescript@7.1.2
SHELL_SCRIPTS := .ci/run $(addprefix sidecar/packaging/debian/,postinst prerm postrm)
# These are handed to sh, and have no #! line.
BARE_SCRIPTS := $(shell find integration -name '*.sh' -not -path '*/target/*')
MVN := mvn --batch-mode --no-transfer-progress
JAVA8_HOME ?= $(TOOLS)/jdk8
JAVA11_HOME ?= $(TOOLS)/jdk11
JARS := lib/weir/.built
JAVA_SOURCES := pom.xml $(shell find instrumentation rtstorm scheduler integration -type f \( -name pom.xml -o -path '*/src/main/*' \) -not -path '$(RIVAL)/*')
# Only these need the cluster, and two cores carry one cluster at a time.
CLUSTER_TESTS := go test -p 1 -count 1 -timeout 90m
CLUSTER_PACKAGES := ./integration/e2e ./integration/e2e/dashboard ./integration/e2e/hosts ./integration/e2e/rollback ./integration/e2e/stock ./integration/e2e/install ./integration/internal/devcluster ./integration/internal/samples ./$(RIVAL)

.PHONY: build demo demo-rt test test-full test-versions lint lint-web examples test-unit test-race test-java generate clean prerequisites rival
.NOTPARALLEL:

# The librdkafka that comes with the Go client has no Kerberos. LIBRDKAFKA=system links the system's.
build: prerequisites $(JARS)
	go build -trimpath -ldflags "$(STAMP)" $(if $(filter system,$(LIBRDKAFKA)),-tags dynamic )-o bin/weir ./sidecar/cmd/weir

$(JARS): $(JAVA_SOURCES)
	$(MVN) --quiet package -Dmaven.test.skip=true
	@touch $@

demo: build
	@go build -o $(TOOLS)/demo ./integration/e2e/demo
	@$(TOOLS)/demo $(if $(STAY),-stay)

demo-rt:
	@$(MAKE) --no-print-directory bench-rt ARGS=-demo

test: build lint test-java test-unit examples
	$(CLUSTER_TESTS) -tags cluster $(CLUSTER_PACKAGES)

test-full: build lint test-java test-race examples $(JAVA11_HOME)
	$(MVN) verify -Prival -pl $(RIVAL)/java
	go test -tags slow ./policies/auto ./sidecar
	WEIR_TEST_JAVA11=$(JAVA11_HOME) $(CLUSTER_TESTS) -tags cluster,slow $(CLUSTER_PACKAGES)

# Each version of Storm on the oldest Java that it supports.
test-versions: build $(JAVA8_HOME) $(JAVA11_HOME)
	CI=1 WEIR_TEST_VERSIONS="2.4.0=$(JAVA8_HOME) 2.6.4=$(JAVA11_HOME) 2.8.3=" \
		$(CLUSTER_TESTS) -v -tags cluster,slow -run TestTheMainJobOnEachVersion ./integration/e2e/hosts

$(TOOLS)/jdk%:
	@command -v micromamba >/dev/null || { echo "Missing: a JDK of version $*. Name one in JAVA$*_HOME, or install micromamba." >&2; exit 1; }
	micromamba create --yes --quiet --prefix $@ --channel conda-forge openjdk=$*

lint: $(LINT)
	$(LINT) run
	cd $(EMBEDDER) && $(LINT) run
	@if command -v npm >/dev/null || [ -n "$$CI" ]; then $(MAKE) --no-print-directory lint-web; \
	else echo "Skipping the checks of the dashboard's scripts, which need npm." >&2; fi
	@if command -v shellcheck >/dev/null || [ -n "$$CI" ]; then shellcheck $(SHELL_SCRIPTS) && shellcheck --shell sh $(BARE_SCRIPTS); \
	else echo "Skipping the checks of the shell scripts, which need shellcheck." >&2; fi

# Node is needed only here.
lint-web: $(TOOLS)/web/.installed
	cd $(WEB) && NODE_PATH=$(TOOLS)/web/node_modules $(TOOLS)/web/node_modules/.bin/eslint static
	$(TOOLS)/web/node_modules/.bin/tsc --project $(WEB)

$(TOOLS)/web/.installed:
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix $(@D) $(WEB_TOOLS)
	@touch $@

# The policies and the program that the manual shows. Python is needed only here.
examples:
	go build -o $(TOOLS)/examples/busy ./plugins/examples/busy
	cd $(EMBEDDER) && CGO_ENABLED=0 go build -o $(TOOLS)/examples/embedder .
	@if python3 -c 'import ensurepip' 2>/dev/null || [ -n "$$CI" ]; then $(MAKE) --no-print-directory $(TOOLS)/examples/backlog; \
	else echo "Skipping the example in Python, which needs python3 with venv." >&2; fi

$(PYTHON)/.installed: $(PYTHON_EXAMPLE)/requirements.txt
	python3 -m venv $(PYTHON)
	$(PYTHON)/bin/pip install --quiet --disable-pip-version-check -r $< $(PYTHON_TOOLS)
	@touch $@

$(TOOLS)/examples/backlog: $(PYTHON)/.installed $(wildcard $(PYTHON_EXAMPLE)/*.py) plugins/policy.proto
	$(PYTHON)/bin/ruff format --check --no-cache $(PYTHON_EXAMPLE)
	$(PYTHON)/bin/ruff check --no-cache $(PYTHON_EXAMPLE)
	rm -rf $@.d && mkdir -p $@.d && cp $(PYTHON_EXAMPLE)/*.py $@.d
	$(PYTHON)/bin/python -m grpc_tools.protoc -I plugins --python_out=$@.d --pyi_out=$@.d policy.proto
	cd $@.d && $(PYTHON)/bin/mypy --config-file $(CURDIR)/$(PYTHON_EXAMPLE)/mypy.ini --cache-dir=$(PYTHON)/mypy __main__.py serve.py
	$(PYTHON)/bin/python -m zipapp $@.d --python $(PYTHON)/bin/python --output $@

# Formatting and static checks come with the tests.
test-java:
	$(MVN) verify

# Only this benchmark needs Flink.
bench-auto: rival
rival:
	$(MVN) --quiet package -Prival -pl $(RIVAL)/java

# The race detector's sleep at exit would come with each of hundreds of subprocesses.
RACE_TESTS := GORACE=atexit_sleep_ms=0 CGO_ENABLED=1 go test -race -timeout 30m
# These are the packages whose tests have goroutines share data.
CONCURRENT := /(sidecar|collector|plugins/host|storm|nimbus|kafka|agent|journal|policyset|cluster|ha|loop|history|timeline|httpapi)$$

test-unit:
	$(RACE_TESTS) $$(go list ./... | grep -E '$(CONCURRENT)')
	go test $$(go list ./... | grep -vE '$(CONCURRENT)')

# auto starts no goroutine, and its weeks of simulated time take six times as long under the detector.
test-race:
	$(RACE_TESTS) $$(go list ./... | grep -v /policies/auto)
	go test ./policies/auto/...

bench-%: build
	@test -d integration/e2e/bench/$* || { echo "There is no benchmark named $*." >&2; exit 2; }
	@go build -o $(TOOLS)/examples/busy ./plugins/examples/busy
	@go build -o $(TOOLS)/$@ ./integration/e2e/bench/$*
	@$(TOOLS)/$@ $(ARGS)

$(LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

# After a change to a .proto or .thrift file, or to the API. It needs protoc and the Thrift compiler.
generate:
	GOBIN=$(TOOLS) go install google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
	GOBIN=$(TOOLS) go install google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
	PATH="$(TOOLS):$$PATH" go generate ./...

clean:
	rm -rf bin lib $(TOOLS) $(shell find . -type d -name target -prune)

need = command -v $(1) >/dev/null || { echo "Missing: $(2). Install it, and run this again." >&2; missing=1; };

prerequisites:
	@missing=0; $(call need,go,Go 1.26 or later) $(call need,javac,a JDK (17 or later)) $(call need,mvn,Maven) \
	$(call need,$(firstword $(CC)),a C compiler) exit $$missing
	@go list -m >/dev/null || { echo "Missing: Go 1.26 or later; this is $$(go version)." >&2; exit 1; }
	@major=$$(javac -version 2>&1 | sed -n 's/^javac \([0-9]*\).*/\1/p'); \
	[ "$${major:-0}" -ge 17 ] || { echo "Missing: a JDK of version 17 or later; this is $$(javac -version 2>&1)." >&2; exit 1; }

include sidecar/packaging/packaging.mk
