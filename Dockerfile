# The official PostgreSQL image, with pg_recur preloaded and its companions ready for CREATE EXTENSION.
#
#     docker build --tag pg_recur .                              PostgreSQL 18
#     docker build --tag pg_recur --build-arg POSTGRES=15 .      any Debian-based tag of 15 to 18

ARG POSTGRES=18
FROM postgres:${POSTGRES}

RUN --mount=type=bind,target=/usr/src/pg_recur /usr/src/pg_recur/scripts/install-in-image
