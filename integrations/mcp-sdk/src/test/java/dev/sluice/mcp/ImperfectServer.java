package dev.sluice.mcp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.transport.JsonLines;
import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import tools.jackson.databind.JsonNode;

/** A server for both stacks that writes its own bytes. The name of the tool that is called chooses the fault. */
final class ImperfectServer {

    static final String SIGN_IN = "Öffne 请登录 https://login.example/?code=" + "c".repeat(200);

    private static final String INITIALIZED =
            "{'protocolVersion':'2025-06-18','capabilities':{'tools':{}},'serverInfo':{'name':'s','version':'1'}}";
    private static final String DISCOVERED = "{'resultType':'complete','supportedVersions':['2026-07-28'],"
            + "'capabilities':{'tools':{}},'ttlMs':0,'cacheScope':'private'}";

    private final OutputStream out = new FileOutputStream(FileDescriptor.out);
    private final List<JsonNode> held = new ArrayList<>();

    private ImperfectServer() {}

    public static void main(String[] args) throws IOException {
        ImperfectServer server = new ImperfectServer();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            JsonNode message = JsonLines.decode(ByteBuffer.wrap(line.getBytes(UTF_8)));
            if (message.has("id")) {
                server.answer(message.get("id"), message);
            }
        }
    }

    private void answer(JsonNode id, JsonNode request) throws IOException {
        switch (request.at("/params/name").asString(request.path("method").asString())) {
            case "initialize" -> write(reply(id, INITIALIZED));
            case "server/discover" -> write(reply(id, DISCOVERED));
            case "tools/list" ->
                write(reply(id, "{'resultType':'complete','tools':[],'ttlMs':0,'cacheScope':'private'}"));
            case "hold" -> held.add(id);
            case "held" -> write(text(id, String.valueOf(held.size())));
            case "release" -> {
                held.add(id);
                while (!held.isEmpty()) {
                    write(text(held.remove(0), "released"));
                }
            }
            case "other-id-type" -> write(text(id.isString() ? id.stringValue() : "'" + id + "'", "fine"));
            case "escape-sequence" -> write("\033[2K\033[0m" + text(id, "fine"));
            case "log-record" -> write("{'level':'info','id':" + id + ",'msg':'working'}\n" + text(id, "fine"));
            case "bad-utf8" -> write(text(id, "caf\u00e9"));
            case "nan" -> write(reply(id, "{'content':[],'structuredContent':{'ratio':NaN}}"));
            case "raw-tab" -> write("{'jsonrpc':'2.0','result':{'content':[{'text':'a\tb'}]},'id':" + id + "}");
            case "after-text" -> write("Loading..." + text(id, "quoted"));
            case "large" -> write(text(id, "x".repeat(5 << 20)));
            case "oversized" -> write(text(id, "x".repeat(SdkStdio.DEFAULT_MAX_LINE_BYTES)));
            case "sign-in" -> {
                new FileOutputStream(FileDescriptor.err).write((SIGN_IN + "\n").getBytes(UTF_8));
                write(text(id, "fine"));
            }
            default -> write(text(id, "fine"));
        }
    }

    private static String text(Object id, String text) {
        return reply(id, "{'resultType':'complete','content':[{'type':'text','text':'" + text + "'}]}");
    }

    private static String reply(Object id, String result) {
        return "{'jsonrpc':'2.0','id':" + id + ",'result':" + result + "}";
    }

    /** Latin-1, so that a letter outside ASCII is bad UTF-8. */
    private void write(String line) throws IOException {
        out.write((line.replace('\'', '"') + "\n").getBytes(ISO_8859_1));
    }
}
