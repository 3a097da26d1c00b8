# Builds the examples into build/, in a checkout, in an installation, or in a copy of this folder.
#
#   make        all of them; NAME.cu becomes build/NAME_cuda
#   make run    the halo exchange, on 4 PEs

SUNDOG ?= $(firstword $(wildcard ../build/bin/sundog ../../../bin/sundog) sundog)
FLAGS ?= -O2

.PHONY: all run clean

all: $(patsubst %.c,build/%,$(wildcard *.c)) $(patsubst %.cu,build/%_cuda,$(wildcard *.cu))

build/%: %.c $(wildcard *.h)
	@mkdir -p build
	"$(SUNDOG)" cc $(FLAGS) $< -o $@

build/%_cuda: %.cu $(wildcard *.h)
	@mkdir -p build
	"$(SUNDOG)" cc $(FLAGS) $< -o $@

run: build/ring_halo_cuda
	"$(SUNDOG)" run -n 4 $<

clean:
	rm -rf build
