<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.weir</groupId>
    <artifactId>weir-parent</artifactId>
    <version>0.1.0</version>
    <relativePath>../..</relativePath>
  </parent>
  <artifactId>weir-results</artifactId>
  <description>A finished run as data: its files, its findings merged over ranks, and their suppression.</description>
  <dependencies>
    <dependency>
      <groupId>dev.weir</groupId>
      <artifactId>weir-sanitizer</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.weir</groupId>
      <artifactId>weir-diff</artifactId>
      <!-- A run has no HDF5, so jHDF stays off the class path of weir-junit's users. -->
      <exclusions>
        <exclusion>
          <groupId>dev.weir</groupId>
          <artifactId>weir-hdf5</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
  <profiles>
    <profile>
      <id>checked</id>
      <activation>
        <property>
          <name>!quick</name>
        </property>
      </activation>
      <dependencies>
        <dependency>
          <groupId>dev.weir</groupId>
          <artifactId>weir-base</artifactId>
          <version>${project.version}</version>
          <type>test-jar</type>
          <scope>test</scope>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
