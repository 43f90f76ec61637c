# Untested with a container engine; docs/reference/install.md says what was checked.
#
#   docker build -f deploy/container/Dockerfile -t fleetprof .
FROM debian:12-slim AS build
COPY deploy/debian/build-packages /tmp/
RUN apt-get update \
 && xargs -a /tmp/build-packages apt-get install -y --no-install-recommends
WORKDIR /src
COPY . .
RUN cmake -S . -B build -G Ninja -DFLEETPROF_TESTS=OFF \
 && cmake --build build \
 && cpack --config build/CPackConfig.cmake

FROM debian:12-slim
COPY --from=build /src/build/packages/fleetprof-*.deb /tmp/
# A fixed number lets a mounted volume be given to this user.
RUN groupadd --gid 7470 fleetprof \
 && useradd --uid 7470 --gid 7470 --home-dir /var/lib/fleetprof --shell /usr/sbin/nologin fleetprof \
 && apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates /tmp/fleetprof-*.deb \
 && rm -rf /tmp/*.deb /var/lib/apt/lists/*
USER 7470:7470
ENV FLEETPROF_DATA=/var/lib/fleetprof FLEETPROF_GRPC=0.0.0.0:7470 FLEETPROF_HTTP=0.0.0.0:7471
VOLUME /var/lib/fleetprof
EXPOSE 7470 7471
ENTRYPOINT ["fleetprof"]
CMD ["serve"]
