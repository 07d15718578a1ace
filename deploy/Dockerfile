# Untried: this image has never been built or run.
#
#   docker build --file deploy/Dockerfile --tag openstation .
#   docker run --init --volume "$HOME/station:/station" --user "$(id -u)" openstation
#
# Bash's sandbox needs user namespaces, which Docker's default profile forbids. Without them Bash is withheld.
# To reach the web port, set `web: {host: 0.0.0.0}` in the manifest and publish port 7420.
FROM python:3.12-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap socat git \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt /source/
COPY bot /source/bot
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && useradd --create-home openstation

USER openstation
WORKDIR /station
EXPOSE 7420
ENTRYPOINT ["openstation"]
CMD ["serve"]
