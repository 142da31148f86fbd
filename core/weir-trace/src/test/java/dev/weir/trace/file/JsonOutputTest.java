package dev.weir.trace.file;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.json.JsonFactory;

class JsonOutputTest {
  private static final String CHARACTERS = "abcXYZ019 ,:/~{}[]\"\\\n\t\0\177é€\ud83d\ude00";
  private static final List<EventField> FIELDS = List.of(EventField.values());

  private final Random random = new Random(21);
  private final JsonOutput json = new JsonOutput();

  @Test
  void randomValuesAreWrittenByteForByteAsJacksonWritesThem() throws IOException {
    var expected = new ByteArrayOutputStream();
    JsonFactory factory = JsonFactory.builder().rootValueSeparator("").build();
    try (var jackson = factory.createGenerator(ObjectWriteContext.empty(), expected)) {
      for (int line = 0; line < 2_000; line++) {
        writeValue(jackson, 0);
        jackson.writeRaw('\n');
        json.endLine();
      }
    }
    var actual = new ByteArrayOutputStream();
    json.drainTo(actual);

    assertThat(actual.toByteArray()).isEqualTo(expected.toByteArray());
  }

  @Test
  void moreSitesThanTheWriterRemembersStayDistinct() throws IOException {
    List<TraceEvent> events =
        IntStream.range(0, 6_000)
            .<TraceEvent>mapToObj(
                i -> new TraceEvent.StreamSync("s", Origin.at("é.py:" + i / 2, "b.py:" + i / 7)))
            .toList();

    assertThat(Samples.readAll(new ByteArrayInputStream(Samples.write(events)))).isEqualTo(events);
  }

  private void writeValue(JsonGenerator jackson, int depth) {
    long number = random.nextLong() >> random.nextInt(64);
    switch (random.nextInt(depth < 3 ? 7 : 5)) {
      case 0 -> {
        String text = randomText();
        jackson.writeString(text);
        json.text(text);
      }
      case 1 -> {
        jackson.writeNumber(number);
        json.number(number);
      }
      case 2 -> {
        jackson.writeNumber(Long.toUnsignedString(number));
        json.unsigned(number);
      }
      case 3 -> {
        jackson.writeNumber(number / 7e3);
        json.real(number / 7e3);
      }
      case 4 -> {
        jackson.writeBoolean(true);
        json.trueValue();
      }
      case 5 -> writeArray(jackson, depth);
      default -> writeObject(jackson, depth);
    }
  }

  private void writeArray(JsonGenerator jackson, int depth) {
    jackson.writeStartArray();
    json.startArray();
    for (int left = random.nextInt(4); left > 0; left--) {
      writeValue(jackson, depth + 1);
    }
    jackson.writeEndArray();
    json.endArray();
  }

  private void writeObject(JsonGenerator jackson, int depth) {
    jackson.writeStartObject();
    json.startObject();
    for (int left = random.nextInt(4); left > 0; left--) {
      EventField field = FIELDS.get(random.nextInt(FIELDS.size()));
      jackson.writeName(field.key);
      json.name(field);
      writeValue(jackson, depth + 1);
    }
    jackson.writeEndObject();
    json.endObject();
  }

  /** Half of the texts are plain. The others may have half of a surrogate pair. */
  private String randomText() {
    int choices = random.nextBoolean() ? CHARACTERS.indexOf('"') : CHARACTERS.length();
    var text = new StringBuilder();
    for (int left = random.nextInt(100) == 0 ? 20_000 : random.nextInt(12); left > 0; left--) {
      text.append(CHARACTERS.charAt(random.nextInt(choices)));
    }
    return text.toString();
  }
}
