FROM python:3.11-slim
COPY . /source
RUN pip install --no-cache-dir -c /source/constraints.txt "/source[postgres]" \
    && rm -r /source \
    && useradd --create-home --uid 1000 turnmark
USER turnmark
WORKDIR /project
EXPOSE 8000
ENTRYPOINT ["turnmark"]
CMD ["serve", "--host", "0.0.0.0"]
