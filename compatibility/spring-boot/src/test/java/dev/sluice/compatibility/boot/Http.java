package dev.sluice.compatibility.boot;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** An HTTP client of an app on loopback. */
record Http(String port) {

    private static final HttpClient CLIENT =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    static Http fromLog(String log) {
        return new Http(log.replaceAll("(?s).*Netty started on port (\\d+).*", "$1"));
    }

    JsonNode json(String path) {
        return Messages.parse(send(request(path)).body());
    }

    HttpResponse<String> post(String path, String body, String... headers) {
        return send(mcp(path, headers).POST(BodyPublishers.ofString(body)));
    }

    /** Opens a session and returns its id. */
    String initialize(String path) {
        String session = post(path, Messages.INITIALIZE)
                .headers()
                .firstValue("Mcp-Session-Id")
                .orElseThrow();
        post(path, Messages.INITIALIZED, "Mcp-Session-Id", session);
        return session;
    }

    String call(String path, String session, String tool, String value) {
        String call = Messages.call(1, tool, "value", value);
        return Messages.text(
                Messages.parse(post(path, call, "Mcp-Session-Id", session).body()));
    }

    /** Returns once the response has begun. With no body, this is the GET stream. */
    Stream<String> stream(String path, String session, String body) {
        HttpRequest.Builder request = mcp(path, "Mcp-Session-Id", session);
        if (body != null) {
            request.POST(BodyPublishers.ofString(body));
        }
        HttpResponse<Stream<String>> response =
                CLIENT.sendAsync(request.build(), BodyHandlers.ofLines()).join();
        if (response.statusCode() != 200) {
            throw new AssertionError("Status " + response.statusCode());
        }
        return response.body();
    }

    private HttpRequest.Builder mcp(String path, String... headers) {
        HttpRequest.Builder request = request(path)
                .header("Content-Type", "application/json")
                .header("Accept", "application/json, text/event-stream");
        return headers.length == 0 ? request : request.headers(headers);
    }

    private HttpRequest.Builder request(String path) {
        return HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path));
    }

    private static HttpResponse<String> send(HttpRequest.Builder request) {
        return CLIENT.sendAsync(request.build(), BodyHandlers.ofString()).join();
    }
}
