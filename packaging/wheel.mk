# `make wheel`: a wheel for any Linux with glibc 2.28 or later. The main Makefile includes this.

PORTABLE := $(CURDIR)/build/portable
MACHINE := $(shell uname -m)
CONDA_PLATFORM := linux-$(MACHINE:x86_64=64)

# The compiler is of the series that the tests and benchmarks use. The Python is the oldest that is
# supported. SQLite's sources are joined by a Tcl script.
WHEEL_TOOLS := gcc_impl_$(CONDA_PLATFORM)=12 sysroot_$(CONDA_PLATFORM)=2.28 python=3.10 \
  'pip>=25.1' patchelf tk

# conda's own specs would write the tools' folder into every search path for libraries.
WITH_TOOLS := PATH="$(PORTABLE)/tools/bin:$$PATH" \
  CC=$(MACHINE)-conda-linux-gnu-gcc LDFLAGS="-specs=builtin.specs -Wl,--gc-sections"

# The libraries take minutes, so only a change in what their script says builds them again.
LIBRARIES_BUILT := $(PORTABLE)/libraries/built-$(firstword $(shell cksum packaging/build-libraries))

.PHONY: wheel
wheel: $(LIBRARIES_BUILT) $(PORTABLE)/tools/group-wheel
	rm -f $(PORTABLE)/*.whl dist/*.whl
	$(WITH_TOOLS) python -m pip wheel --quiet --no-build-isolation --no-deps -w $(PORTABLE) . \
	  -Cbuild-dir=$(PORTABLE)/jouleflow \
	  -Ccmake.define.CMAKE_PREFIX_PATH=$(PORTABLE)/libraries \
	  -Ccmake.define.CMAKE_DISABLE_FIND_PACKAGE_MPI=ON \
	  -Ccmake.define.JF_BUNDLED_LICENSES=$(PORTABLE)/libraries/licenses
	$(WITH_TOOLS) auditwheel repair --plat manylinux_2_28_$(MACHINE) --only-plat -w dist $(PORTABLE)/*.whl

$(PORTABLE)/tools/created: | deps
	@test -n "$(MICROMAMBA)" || { echo "The wheel needs micromamba, to fetch its compiler." >&2; exit 1; }
	$(MICROMAMBA) create -q -y -p $(@D) --override-channels -c conda-forge $(WHEEL_TOOLS)
	touch $@

$(PORTABLE)/tools/group-wheel: pyproject.toml $(PORTABLE)/tools/created
	$(WITH_TOOLS) python -m pip install --quiet --root-user-action ignore --group wheel
	touch $@

$(LIBRARIES_BUILT): $(PORTABLE)/tools/created
	$(WITH_TOOLS) packaging/build-libraries $(@D)
	touch $@
