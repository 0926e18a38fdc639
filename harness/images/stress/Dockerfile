# The stress image, for machines that cannot assemble it from their own busybox: macOS, for one.
FROM busybox:1.37.0-musl
COPY stress.sh /stress
RUN chmod 755 /stress && mkdir /www && echo ok > /www/index.html && mkdir -m 1777 /scratch
USER 65532:65532
ENTRYPOINT ["/stress"]
