package dev.weir.dump.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter;
import dev.weir.tensor.DataType;
import dev.weir.tensor.Layout;
import dev.weir.tensor.Mesh;
import dev.weir.tensor.data.Scalar;
import dev.weir.tensor.data.Summary;
import java.io.ByteArrayInputStream;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class IndexEntryTest {
  private static final String PLAIN =
      "{'order':0,'name':'x','dtype':'float32','shape':[2],'file':'x.safetensors','site':[]}";
  private static final String PLACED =
      PLAIN.replace(
          "'file'",
          "'layout':{'mesh':'a=2,b=2','sharded':{'0':'a'},'partial':[],'device':1,'ranks':4,'shape':[5],"
              + "'members':[4,6,5,7],'ranges':{'0':[[1,1],[4,1]]},'replicated':['b'],'checksum':'crc32:00'},'file'");

  @Test
  void anEntryWithEveryFieldIsWrittenAndReadBack() {
    var producer =
        new Provenance.Producer(
            "scale", List.of("A.java:1"), 8, List.of(new Provenance.Input(1, "w")), 2, "by=3");
    var summary =
        new Summary(
            new Scalar.Integral(BigInteger.valueOf(-1)),
            new Scalar.Real(2.5),
            new Scalar.Complex(1.5, -0.5),
            3.5,
            -4.5,
            new Summary.NonFinite(1, 2, 3),
            "crc32:0000abcd");
    Layout layout = Layout.replicated(Mesh.parse("a=2,b=2")).sharded(0, "a").partial("b");

    assertRoundTrip(
        new IndexEntry(
            4,
            "t@3",
            DataType.BFLOAT16,
            List.of(2L, 3L),
            true,
            null,
            summary,
            new Provenance(List.of("A.java:2"), "buffer", 16, "copy", 9, producer),
            new Shard(layout, 3, 2)),
        "{'order':4,'name':'t@3','dtype':'bfloat16','shape':[2,3],'keyed':true,"
            + "'layout':{'mesh':'a=2,b=2','sharded':{'0':'a'},'partial':['b'],'device':3,'ranks':2},"
            + "'statistics':{'min':-1,'max':2.5,'sum':[1.5,-0.5],'norm':3.5,'probe':-4.5,'checksum':'crc32:0000abcd','nan':1,'inf':2,'minus_inf':3},"
            + "'site':['A.java:2'],'buffer':'buffer','offset':16,'stream':'copy','trace_line':9,"
            + "'producer':{'name':'scale','site':['A.java:1'],'trace_line':8,'inputs':[{'step':1,'name':'w'}],'other_inputs':2,'arguments':'by=3'}}");
  }

  @Test
  void theFieldsOfAModelsTensorAreWrittenAndReadBack() {
    var lineage =
        new Lineage(
            List.of(new Provenance.Input(1, "w")),
            List.of("mm"),
            "tfloat32",
            Arrays.asList(null, "fc"),
            List.of("0a", "1b"),
            List.of(List.of("a.py:1"), List.of("a.py:3")),
            List.of("a.py:3"),
            true,
            false);
    Provenance provenance =
        Provenance.NONE
            .withRole(TensorRole.OUTPUT_GRADIENT, "")
            .withPhase(OperatorPhase.BACKWARD)
            .withLineage(lineage);
    var overview = new Overview(2.5, new Summary.NonFinite(1, 0, 0));

    assertRoundTrip(
        new IndexEntry(
            0,
            "x",
            DataType.FLOAT32,
            List.of(2L),
            false,
            "pack1.safetensors",
            null,
            provenance,
            null,
            overview),
        "{'order':0,'name':'x','dtype':'float32','shape':[2],'file':'pack1.safetensors',"
            + "'overview':{'norm':2.5,'nan':1,'inf':0,'minus_inf':0},'site':[],'role':'output_gradient','module':'','phase':'backward',"
            + "'lineage':{'sources':[{'step':1,'name':'w'}],'operators':['mm'],'precision':'tfloat32','modules':[null,'fc'],"
            + "'digests':['0a','1b'],'sites':[['a.py:1'],['a.py:3']],'site':['a.py:3'],'external':true}}");
  }

  @Test
  void aPlacementIsWrittenAndReadBack() {
    IndexEntry entry = parse(PLACED);

    assertRoundTrip(entry, PLACED);
    assertThat(entry.shard().rankOf(1)).isEqualTo(6);
    assertThat(entry.shard().describe()).isEqualTo("[1:2+4:5] of [5], replica over b=2");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "[4,1] | [4,2] | within an axis of size 5",
        "'ranges':{'0' | 'ranges':{'1' | axes of the whole",
        "[4,6,5,7] | [4,6,5,5] | 4 different ranks",
        "['b'] | ['c'] | dimensions of a=2,b=2",
        "'ranks':4 | 'ranks':2 | the size of the mesh"
      })
  void aMalformedPlacementIsRefused(String good, String bad, String message) {
    assertThatThrownBy(() -> parse(PLACED.replace(good, bad))).hasMessageContaining(message);
  }

  @Test
  void aRoleOfALaterReleaseIsIgnored() {
    assertThat(parse(PLAIN.replace("'site'", "'role':'expert','site'"))).isEqualTo(parse(PLAIN));
  }

  @Test
  void unknownValuesAreOmitted() {
    assertRoundTrip(
        new IndexEntry(
            0,
            "x",
            DataType.FLOAT32,
            List.of(2L),
            false,
            "x.safetensors",
            null,
            Provenance.NONE,
            null),
        PLAIN);
  }

  @ParameterizedTest
  @CsvSource({
    "x.safetensors, ../x.safetensors, beside the index",
    "x.safetensors, x.npy, beside the index",
    "file, other, beside the index",
    "float32, float33, a data type",
    "[2], [-2], shape",
    "[]}, '[],\"statistics\":{\"sketch\":[1]}}', statistics.sketch",
    "[]}, '[],\"lineage\":{\"partial\":1}}', lineage.partial"
  })
  void anInvalidFieldIsRejected(String valid, String invalid, String message) {
    assertThatThrownBy(() -> parse(PLAIN.replace(valid, invalid))).hasMessageContaining(message);
  }

  private static void assertRoundTrip(IndexEntry entry, String line) {
    assertThat(new String(JsonWriter.line(entry.toJson()), StandardCharsets.UTF_8))
        .isEqualTo(line.replace('\'', '"') + "\n");
    assertThat(parse(line)).isEqualTo(entry);
  }

  private static IndexEntry parse(String line) {
    byte[] json = line.replace('\'', '"').getBytes(StandardCharsets.UTF_8);
    return IndexEntry.from(Json.parse(new ByteArrayInputStream(json)), new ProvenanceJson());
  }
}
