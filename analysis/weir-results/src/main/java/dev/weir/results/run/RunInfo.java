package dev.weir.results.run;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.exc.JacksonIOException;
import tools.jackson.core.json.JsonFactory;

/**
 * The contents of {@code run.json}; see {@code docs/reference/formats/run.md}.
 *
 * @param sources the folders under which the sites in its traces are to be found
 * @param status {@code running}, or how the program ended
 * @param exitCode 0 until it has
 * @param ranks how many it has, or 0 if that is not known
 * @param job what its ranks have in common, where each has a Weir of its own
 */
public record RunInfo(
    Instant started,
    List<String> command,
    List<Path> sources,
    String status,
    int exitCode,
    int ranks,
    @Nullable String job) {
  /** The version of the run directory's format. */
  public static final int VERSION = 1;

  private static final JsonFactory JSON = new JsonFactory();

  /** Copies the lists. */
  public RunInfo {
    command = List.copyOf(command);
    sources = List.copyOf(sources);
  }

  /** A run that starts now. */
  public static RunInfo starting(
      List<String> command, List<Path> sources, int ranks, @Nullable String job) {
    return new RunInfo(Instant.now(), command, sources, "running", 0, ranks, job);
  }

  /** Whether the program came to its own end, and Weir saw it do so. */
  public boolean exitedByItself() {
    return status.equals(ExitStatus.Reason.EXITED.toString());
  }

  /** Whether that end was a good one. */
  public boolean succeeded() {
    return exitedByItself() && exitCode == 0;
  }

  /** Writes it, with how the program ended once that is known, and closes the stream. */
  void write(OutputStream out, @Nullable ExitStatus ending) throws IOException {
    try (JsonGenerator json = JSON.createGenerator(ObjectWriteContext.empty(), out)) {
      json.writeStartObject();
      json.writeNumberProperty("version", VERSION);
      json.writeStringProperty("started", started.toString());
      json.writeArrayPropertyStart("command");
      command.forEach(json::writeString);
      json.writeEndArray();
      json.writeArrayPropertyStart("sources");
      sources.forEach(folder -> json.writeString(folder.toString()));
      json.writeEndArray();
      if (ranks > 0) {
        json.writeNumberProperty("ranks", ranks);
      }
      if (job != null) {
        json.writeStringProperty("job", job);
      }
      json.writeStringProperty("status", ending == null ? status : ending.reason().toString());
      if (ending != null) {
        json.writeNumberProperty("exit_code", ending.exitCode());
        if (ending.ranks() != null && ending.ranks().failed() != null) {
          json.writeNumberProperty("failed_rank", ending.ranks().failed());
        }
      }
      json.writeEndObject();
      json.writeRaw('\n');
    } catch (JacksonIOException failure) {
      throw failure.getCause();
    }
  }

  /** The version is checked first, since a newer one may give any other field a new meaning. */
  static RunInfo read(Path file) throws IOException {
    try {
      requireVersion(file);
      Instant started = Instant.MAX;
      String status = "unknown";
      int exitCode = 0;
      int ranks = 0;
      String job = null;
      List<String> command = List.of();
      List<String> sources = List.of();
      try (JsonParser json = open(file)) {
        for (String key = json.nextName(); key != null; key = json.nextName()) {
          json.nextToken();
          switch (key) {
            case "started" -> started = Instant.parse(json.getString());
            case "status" -> status = json.getString();
            case "exit_code" -> exitCode = json.getIntValue();
            case "ranks" -> ranks = json.getIntValue();
            case "job" -> job = json.getString();
            case "command" -> command = strings(json, key);
            case "sources" -> sources = strings(json, key);
            default -> json.skipChildren();
          }
        }
      }
      return new RunInfo(
          started, command, sources.stream().map(Path::of).toList(), status, exitCode, ranks, job);
    } catch (JacksonException broken) {
      String line =
          broken.getLocation() == null ? "" : "line " + broken.getLocation().getLineNr() + ": ";
      throw new IOException(
          file + ": " + line + "not valid JSON (" + broken.getOriginalMessage() + ")", broken);
    } catch (DateTimeParseException broken) {
      throw new IOException(
          file + ": field `started` must be a UTC time, but is " + broken.getParsedString(),
          broken);
    } catch (IllegalArgumentException broken) {
      throw new IOException(file + ": " + broken.getMessage(), broken);
    }
  }

  private static void requireVersion(Path file) throws IOException {
    try (JsonParser json = open(file)) {
      for (String key = json.nextName(); key != null; key = json.nextName()) {
        JsonToken value = json.nextToken();
        if (key.equals("version")) {
          if (value == JsonToken.VALUE_NUMBER_INT
              && json.getString().equals(String.valueOf(VERSION))) {
            return;
          }
          throw new IllegalArgumentException(
              "field `version` is "
                  + json.getString()
                  + ", but this Weir reads runs of version "
                  + VERSION);
        }
        json.skipChildren();
      }
    }
    throw new IllegalArgumentException("field `version` is missing");
  }

  private static JsonParser open(Path file) throws IOException {
    JsonParser json = JSON.createParser(ObjectReadContext.empty(), Files.newInputStream(file));
    if (json.nextToken() != JsonToken.START_OBJECT) {
      json.close();
      throw new IllegalArgumentException("must be a JSON object");
    }
    return json;
  }

  private static List<String> strings(JsonParser json, String key) {
    var strings = new ArrayList<String>();
    boolean list = json.currentToken() == JsonToken.START_ARRAY;
    while (list && json.nextToken() == JsonToken.VALUE_STRING) {
      strings.add(json.getString());
    }
    if (json.currentToken() != JsonToken.END_ARRAY) {
      throw new IllegalArgumentException("field `" + key + "` must be a list of strings");
    }
    return strings;
  }
}
