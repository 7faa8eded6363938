# A station and a plant database. This file has not been run. See docs/deployment.md.
services:
  station:
    build:
      context: ..
      dockerfile: deploy/Containerfile
    # A GigE Vision camera is found by broadcast, which does not cross a bridge. line.toml says what listens where.
    network_mode: host
    environment:
      SLATECHECK_PLANT_PASSWORD: ${SLATECHECK_PLANT_PASSWORD:?choose a password for the plant database}
    volumes:
      - /etc/slatecheck:/etc/slatecheck:ro
      - station:/var/lib/slatecheck
      - cache:/var/cache/slatecheck
      # Add the camera maker's software, read-only, at the path that camera.cti names.
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    # No depends_on: the station inspects whether or not the database is up.

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: slatecheck
      POSTGRES_DB: plant
      POSTGRES_PASSWORD: ${SLATECHECK_PLANT_PASSWORD:?choose a password for the plant database}
    ports: ["127.0.0.1:5432:5432"]
    volumes:
      - plant:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --username=slatecheck, --dbname=plant]
      interval: 10s
    restart: unless-stopped

volumes:
  station:
  cache:
  plant:
