# The code that uses the standard library only, and so is tested without a server.
PURE_PATTERNS = src/base/% src/timetable/% src/launcher/policy.% src/job/transition.% src/job/run_transition.%
