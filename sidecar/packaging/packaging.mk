# Installing and packing. The Makefile includes this, so paths start at the repository's root.

PREFIX ?= /usr/local
DIST ?= dist
RELEASE := $(shell sed -n 's|^  <version>\(.*\)</version>|\1|p' pom.xml)
# Only the commit that has the release's tag is that release. Others sort before it, and by their age.
VERSION ?= $(RELEASE)$(shell [ -e .git ] || { echo -dev; exit; }; git tag --points-at HEAD | grep -qx 'v$(RELEASE)' || \
	echo "-dev.$$(git rev-list --count HEAD).g$$(git rev-parse --short HEAD)")
VERSION := $(VERSION)
STAMP = -X github.com/weir-sidecar/weir/sidecar/internal/release.version=$(VERSION)

ROOT = $(DESTDIR)$(PREFIX)
ZSH_COMPLETIONS = share/zsh/site-functions
STAGE := $(TOOLS)/stage
ARCHIVE = weir-$(VERSION)-linux-$(shell go env GOARCH)
DEBIAN_VERSION = $(subst -,~,$(VERSION))
PACKAGE = weir_$(DEBIAN_VERSION)_$(shell dpkg --print-architecture).deb
# File times are the commit's, so that they do not differ between builds.
dist dist-archive dist-debian: export SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || date +%s)

.PHONY: install install-built dist dist-archive dist-debian

install: build install-built

# It needs no Go, and so can follow a "make build" under sudo. install replaces a running binary's file, and does not write into it.
install-built:
	@case "$(PREFIX)" in /*[\|\&\\%\$$]*) echo "PREFIX may have none of | & \\ % \$$, which the systemd unit could not hold." >&2; exit 2;; \
	/*) ;; *) echo "PREFIX must be an absolute path, and is '$(PREFIX)'." >&2; exit 2;; esac
	install -D -m 755 -t "$(ROOT)/bin" bin/weir
	install -D -m 644 -t "$(ROOT)/lib/weir" lib/weir/*.jar
	install -D -m 644 -t "$(ROOT)/lib/systemd/system" sidecar/packaging/systemd/weir.service
	sed -i '/^Exec/s|/usr/local/bin/weir|"$(PREFIX)/bin/weir"|' "$(ROOT)/lib/systemd/system/weir.service"
	install -D -m 644 sidecar/packaging/systemd/sysusers.conf "$(ROOT)/lib/sysusers.d/weir.conf"
	install -D -m 644 -t "$(ROOT)/share/weir" sidecar/packaging/weir.yaml sidecar/packaging/systemd/realtime.conf sidecar/packaging/systemd/cgroups.conf \
		sidecar/packaging/monitoring/alerts.yaml sidecar/packaging/monitoring/grafana.json sidecar/packaging/kubernetes/*.yaml
	install -D -m 644 -t "$(ROOT)/share/doc/weir" README.md LICENSE lib/THIRD-PARTY-LICENSES
	find docs -type f -exec install -D -m 644 {} "$(ROOT)/share/doc/weir/{}" \;
	$(call generated,share/weir/config.schema.json,schema config)
	$(call generated,share/weir/scenario.schema.json,schema scenario)
	$(call generated,share/weir/streams.schema.json,schema streams)
	$(call generated,share/bash-completion/completions/weir,completion bash)
	$(call generated,$(ZSH_COMPLETIONS)/_weir,completion zsh)
	$(call generated,share/fish/vendor_completions.d/weir.fish,completion fish)

generated = install -D -m 644 /dev/null "$(ROOT)/$(1)" && bin/weir $(2) > "$(ROOT)/$(1)"

build: lib/THIRD-PARTY-LICENSES
lib/THIRD-PARTY-LICENSES: go.mod $(JARS) sidecar/packaging/internal/licences/main.go | prerequisites
	go run ./sidecar/packaging/internal/licences ./sidecar/cmd/weir lib/weir/*.jar > $@.part
	@mv $@.part $@

dist: dist-archive dist-debian
	cd "$(DIST)" && sha256sum $(ARCHIVE).tar.gz $(PACKAGE) > SHA256SUMS

dist-archive: build
	rm -rf "$(STAGE)" "$(DIST)"/weir-*-linux-*.tar.gz && mkdir -p "$(DIST)"
	@$(MAKE) --no-print-directory --silent install-built DESTDIR="$(STAGE)" PREFIX=/usr/local
	mv "$(STAGE)/usr/local" "$(STAGE)/$(ARCHIVE)"
	tar --create --gzip --file "$(DIST)/$(ARCHIVE).tar.gz" --directory "$(STAGE)" \
		--sort=name --owner=0 --group=0 --numeric-owner --mtime=@$$SOURCE_DATE_EPOCH $(ARCHIVE)

dist-debian: DEBIAN = $(STAGE)/debian/weir
dist-debian: build
	@command -v dpkg-shlibdeps >/dev/null || { echo "Missing: dpkg-dev, for the Debian package. \"make dist-archive\" needs none." >&2; exit 1; }
	rm -rf "$(STAGE)" "$(DIST)"/weir_*.deb && mkdir -p "$(DIST)"
	@$(MAKE) --no-print-directory --silent install-built DESTDIR="$(DEBIAN)" PREFIX=/usr ZSH_COMPLETIONS=share/zsh/vendor-completions
	install -D -m 644 -t "$(DEBIAN)/etc/weir" sidecar/packaging/weir.yaml
	install -m 644 -t "$(DEBIAN)/usr/share/doc/weir" sidecar/packaging/debian/copyright
	install -D -m 755 -t "$(DEBIAN)/DEBIAN" sidecar/packaging/debian/postinst sidecar/packaging/debian/prerm sidecar/packaging/debian/postrm
	install -m 644 -t "$(DEBIAN)/DEBIAN" sidecar/packaging/debian/conffiles
	install -m 644 -t "$(STAGE)/debian" sidecar/packaging/debian/control
	printf 'weir (%s) unstable; urgency=medium\n\n  * Built from source.\n\n -- %s  %s\n' '$(DEBIAN_VERSION)' \
		"$$(sed -n 's/^Maintainer: //p' sidecar/packaging/debian/control)" "$$(date -uR -d @$$SOURCE_DATE_EPOCH)" > "$(STAGE)/debian/changelog"
	cd "$(STAGE)" && umask 022 && gzip -9n < debian/changelog > debian/weir/usr/share/doc/weir/changelog.gz && \
		dpkg-shlibdeps debian/weir/usr/bin/weir && dpkg-gencontrol -Pdebian/weir && \
		cd debian/weir && find usr -type f | LC_ALL=C sort | xargs md5sum > DEBIAN/md5sums
	dpkg-deb --root-owner-group -Zgzip --build "$(DEBIAN)" "$(DIST)/$(PACKAGE)"
