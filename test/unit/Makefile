# The tests of the pure code. They need no server.
#
#     make check     the unit tests, under ASan and UBSan; prints TAP
#     make bench     prints name<TAB>nanoseconds
#     make fuzz      libFuzzer on the parser, for FUZZ_SECONDS; needs clang

SRC = ../../src
OUT = build
FUZZ_SECONDS = 600
# The fuzzer starts from the quoted texts of these tests. By itself it is slow to find a whole rule.
SEEDS = $(wildcard ../../sql/cron_*.sql) ../../sql/schedule_two_readings.sql

include $(SRC)/pure.mk
pure_files = $(filter $(PURE_PATTERNS:src/%=$(SRC)/%),$(wildcard $(SRC)/*/*.$(1) $(SRC)/*/*/*.$(1)))
PURE = $(call pure_files,cpp)
PLANNER = $(filter $(SRC)/timetable/%,$(PURE))
HEADERS = $(call pure_files,h) $(wildcard *.h)
OBJECTS = $(PURE:$(SRC)/%.cpp=$(OUT)/src/%.o) $(patsubst %.cpp,$(OUT)/%.o,$(wildcard *.cpp))

FLAGS = -std=c++17 -Wall -Wextra -Werror -I$(SRC) -I.
SANITIZE = -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS

check: $(OUT)/unit
	@$<

bench: $(OUT)/bench
	@$<

fuzz: $(OUT)/fuzz
	mkdir -p $(OUT)/corpus
	grep -oh "'[^']*'" $(SEEDS) | tr -d "'" | sort -u | split -l 1 -a 3 - $(OUT)/corpus/seed-
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=1100 -timeout=5 -dict=../fuzz/cron.dict \
		-artifact_prefix=$(OUT)/ $(OUT)/corpus

$(OUT)/unit: $(OBJECTS)
	$(CXX) $(SANITIZE) $^ -o $@

$(OUT)/src/%.o: $(SRC)/%.cpp
	@mkdir -p $(@D)
	$(CXX) $(FLAGS) $(SANITIZE) -MMD -MP -c $< -o $@

$(OUT)/%.o: %.cpp | $(OUT)
	$(CXX) $(FLAGS) $(SANITIZE) -MMD -MP -c $< -o $@

$(OUT)/bench: ../bench/planner_bench.cpp $(PLANNER) $(HEADERS) | $(OUT)
	@$(CXX) $(FLAGS) -O2 -fPIC $(filter %.cpp,$^) -o $@

$(OUT)/fuzz: ../fuzz/cron_fuzzer.cpp invariants.cpp $(PLANNER) $(HEADERS) | $(OUT)
	clang++ $(FLAGS) $(SANITIZE) -O1 -fsanitize=fuzzer $(filter %.cpp,$^) -o $@

$(OUT):
	@mkdir -p $@

clean:
	rm -rf $(OUT)

.PHONY: check bench fuzz clean

-include $(OBJECTS:.o=.d)
