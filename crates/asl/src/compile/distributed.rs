//! What only a Distributed Map has: a label, a reader, a batcher and a writer.

use stepwell_query::{Object, Str, Value};

use super::Compiler;
use super::field::Field;
use super::fields::Fields;
use super::map::MAX_COUNT;
use super::query::Stage;
use crate::{
    Code, CsvOptions, Distributed, Encoding, ItemBatcher, ItemReader, Kind, OutputType, ReaderSource, Resource,
    ResultWriter, Template, Transformation,
};

const MAX_LABEL_LENGTH: usize = 40;
const MAX_ITEMS: u32 = 100_000_000;
const MAX_BATCH_BYTES: u32 = 256 * 1024;
const MAX_HEADER_BYTES: usize = 10 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
enum InputType {
    Csv,
    Json,
    JsonLines,
    Parquet,
    Manifest,
}

const INPUT_TYPES: [(&str, InputType); 5] = [
    ("CSV", InputType::Csv),
    ("JSON", InputType::Json),
    ("JSONL", InputType::JsonLines),
    ("PARQUET", InputType::Parquet),
    ("MANIFEST", InputType::Manifest),
];

const DELIMITERS: [(&str, u8); 5] =
    [("COMMA", b','), ("PIPE", b'|'), ("SEMICOLON", b';'), ("SPACE", b' '), ("TAB", b'\t')];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manifest {
    Athena,
    Inventory,
}

impl<'a> Compiler<'a> {
    /// `kind` is the children's type, or nothing for an inline Map.
    pub(super) fn distributed(&mut self, fields: &mut Fields<'a>, kind: Option<Kind>) -> Option<Distributed> {
        let label = fields.take("Label").and_then(|field| self.label(&field));
        let [reader, batcher, writer] = ["ItemReader", "ItemBatcher", "ResultWriter"].map(|name| fields.take(name));
        let Some(kind) = kind else {
            for field in [reader, batcher, writer].iter().flatten() {
                self.report
                    .malformed(field, format!("Field '{}' is not supported in INLINE mode", field.key))
                    .within(&fields.holder)
                    .help("set the item processor's `ProcessorConfig.Mode` to `DISTRIBUTED`");
            }
            return None;
        };
        Some(Distributed {
            kind,
            label,
            reader: reader.map(|field| self.reader(&field)),
            batcher: batcher.map(|field| self.batcher(&field)),
            writer: writer.map(|field| self.writer(&field)),
        })
    }

    fn label(&mut self, field: &Field<'a>) -> Option<Str> {
        let label = self.string(field)?;
        let is_forbidden = |c: &char| c.is_whitespace() || c.is_control() || "?*<>{}[]:;,\\|^~$#%&`\"".contains(*c);
        let fault = match label.chars().count() {
            _ if self.report.is_open(field) => None,
            0 => Some("Label cannot be empty".into()),
            1..=MAX_LABEL_LENGTH => label
                .chars()
                .find(is_forbidden)
                .map(|character| format!("Label contains invalid character: '{character}'")),
            _ => Some(format!("Label cannot exceed {MAX_LABEL_LENGTH} characters")),
        };
        if let Some(fault) = fault {
            self.report.objection(Code::InvalidLabelName, field, fault);
        }
        if !self.labels.insert(label.into()) {
            self.report.objection(Code::DuplicateLabelName, field, format!("Duplicate Label name: {label}"));
        }
        Some(label.into())
    }

    /// Takes a `Resource` that must be one of these S3 actions, and its arguments.
    fn s3_call(&mut self, fields: &mut Fields<'a>, actions: &[&'static str]) -> (Option<&'static str>, Template) {
        let action = fields.take("Resource").and_then(|field| {
            let action = match self.resource(&field)? {
                Resource::Service(call) if call.resource_type() == "s3" => {
                    actions.iter().copied().find(|action| call.resource() == *action)
                }
                _ => None,
            };
            if action.is_none() {
                let arns: Vec<String> = actions.iter().map(|action| format!("arn:aws:states:::s3:{action}")).collect();
                let message = format!("The field 'Resource' should have one of these values: [{}]", arns.join(", "));
                self.report.malformed(&field, message);
            }
            action
        });
        let Some(arguments) = self.arguments_field(fields) else {
            self.at_least_one(fields, &["Parameters", "Arguments"]);
            return (action, Template::Constant(Value::Object(Object::default())));
        };
        if let Some(members) = arguments.node.as_object() {
            for required in if action == Some("getObject") { &["Bucket", "Key"][..] } else { &["Bucket"] } {
                if !members.iter().any(|member| self.member_name(&member.key) == *required) {
                    self.report.disallowed(&arguments, format!("The field '{required}' is required but was missing"));
                }
            }
        }
        (action, self.object_template(&arguments, Stage::Input))
    }

    fn reader(&mut self, field: &Field<'a>) -> ItemReader {
        let mut fields = self.object(field);
        self.require(&fields, &["Resource"]);
        let (action, arguments) = self.s3_call(&mut fields, &["getObject", "listObjectsV2"]);
        let is_object = action == Some("getObject");
        if is_object {
            self.require(&fields, &["ReaderConfig"]);
        }
        let mut reader = ItemReader { source: ReaderSource::Listing, arguments, max_items: None };
        if let Some(config) = fields.take("ReaderConfig") {
            let mut config = self.object(&config);
            reader.max_items = self.integer_setting(&mut config, ["MaxItems", "MaxItemsPath"], 0..=MAX_ITEMS);
            reader.source = self.reader_source(&mut config, is_object);
            self.finish(config);
        }
        self.finish(fields);
        reader
    }

    fn reader_source(&mut self, config: &mut Fields<'a>, is_object: bool) -> ReaderSource {
        let input_type = self.option(config, "InputType", &INPUT_TYPES);
        let manifests = [("ATHENA_DATA", Manifest::Athena), ("S3_INVENTORY", Manifest::Inventory)];
        let manifest = self.option(config, "ManifestType", &manifests);
        let flattens =
            self.option(config, "Transformation", &[("NONE", false), ("LOAD_AND_FLATTEN", true)]) == Some(true);
        let delimiter = self.option(config, "CSVDelimiter", &DELIMITERS).unwrap_or(b',');
        let headers = self.csv_headers(config);
        let items_pointer = config.take("ItemsPointer").and_then(|field| self.items_pointer(&field));

        let conflict = match (manifest, input_type) {
            (Some(Manifest::Inventory), Some(_)) => Some("InputType cannot be given when ManifestType is S3_INVENTORY"),
            (Some(Manifest::Athena), Some(InputType::Json | InputType::Manifest)) => {
                Some("InputType must be CSV, JSONL or PARQUET when ManifestType is ATHENA_DATA")
            }
            (_, Some(InputType::Manifest)) if flattens && !is_object => {
                Some("InputType cannot be MANIFEST when Transformation is LOAD_AND_FLATTEN")
            }
            (_, Some(other)) if other != InputType::Json && items_pointer.is_some() => {
                Some("ItemsPointer is only supported when InputType is JSON")
            }
            (_, Some(InputType::Json | InputType::JsonLines | InputType::Parquet))
                if ["CSVDelimiter", "CSVHeaderLocation", "CSVHeaders"].iter().any(|name| config.has(name)) =>
            {
                Some(
                    "CSVDelimiter, CSVHeaderLocation and CSVHeaders are only supported when InputType is CSV or MANIFEST",
                )
            }
            _ => None,
        };
        if let Some(conflict) = conflict {
            self.report.disallowed(&config.holder, conflict);
        }
        if (is_object || flattens) && !config.has("InputType") && manifest != Some(Manifest::Inventory) {
            self.require(config, &["InputType"]);
        }

        let encoding = match input_type {
            _ if !is_object && !flattens => return ReaderSource::Listing,
            Some(InputType::Csv) => Encoding::Csv(CsvOptions { delimiter, headers }),
            Some(InputType::Json) => Encoding::Json { items_pointer },
            Some(InputType::JsonLines) => Encoding::JsonLines,
            Some(InputType::Parquet) => Encoding::Parquet,
            Some(InputType::Manifest) | None => return ReaderSource::Inventory { delimiter },
        };
        match manifest {
            _ if !is_object => ReaderSource::ListedObjects(encoding),
            Some(_) => ReaderSource::AthenaManifest(encoding),
            None => ReaderSource::Object(encoding),
        }
    }

    fn csv_headers(&mut self, config: &mut Fields<'a>) -> Option<Vec<Str>> {
        let is_given = self.option(config, "CSVHeaderLocation", &[("FIRST_ROW", false), ("GIVEN", true)]);
        if is_given == Some(true) {
            self.require(config, &["CSVHeaders"]);
        }
        let field = config.take("CSVHeaders")?;
        let headers: Vec<Str> =
            self.filled_array(&field).iter().filter_map(|header| self.string(header)).map(Str::from).collect();
        if headers.iter().map(|header| header.len()).sum::<usize>() > MAX_HEADER_BYTES {
            self.report.disallowed(&field, "CSVHeaders cannot exceed 10 KiB");
        }
        Some(headers).filter(|_| is_given != Some(false))
    }

    fn items_pointer(&mut self, field: &Field<'a>) -> Option<Str> {
        let pointer = self.string(field)?;
        let escapes_well = pointer.split('~').skip(1).all(|after| after.starts_with(['0', '1']));
        if !(escapes_well && (pointer.is_empty() || pointer.starts_with('/'))) {
            self.report.malformed(field, "Value must be a valid JSON Pointer").help("write it like `/data/items`");
        }
        Some(pointer.into())
    }

    fn batcher(&mut self, field: &Field<'a>) -> ItemBatcher {
        let mut fields = self.object(field);
        let (items, bytes) =
            (["MaxItemsPerBatch", "MaxItemsPerBatchPath"], ["MaxInputBytesPerBatch", "MaxInputBytesPerBatchPath"]);
        self.at_least_one(&fields, [items, bytes].as_flattened());
        let batcher = ItemBatcher {
            max_items: self.integer_setting(&mut fields, items, 1..=MAX_COUNT),
            max_input_bytes: self.integer_setting(&mut fields, bytes, 1..=MAX_BATCH_BYTES),
            batch_input: fields.take("BatchInput").map(|field| self.template(&field, Stage::Input)),
        };
        self.finish(fields);
        batcher
    }

    fn writer(&mut self, field: &Field<'a>) -> ResultWriter {
        let mut fields = self.object(field);
        let exports = ["Resource", "Parameters", "Arguments"].iter().any(|name| fields.has(name));
        self.require(&fields, &[if exports { "Resource" } else { "WriterConfig" }]);
        let mut writer = ResultWriter {
            destination: exports.then(|| self.s3_call(&mut fields, &["putObject"]).1),
            transformation: if exports { Transformation::None } else { Transformation::Compact },
            output_type: OutputType::Json,
        };
        if let Some(config) = fields.take("WriterConfig") {
            let mut config = self.object(&config);
            let transformations = [
                ("NONE", Transformation::None),
                ("COMPACT", Transformation::Compact),
                ("FLATTEN", Transformation::Flatten),
            ];
            let output_types = [("JSON", OutputType::Json), ("JSONL", OutputType::JsonLines)];
            writer.transformation =
                self.option(&mut config, "Transformation", &transformations).unwrap_or(writer.transformation);
            writer.output_type = self.option(&mut config, "OutputType", &output_types).unwrap_or(writer.output_type);
            self.finish(config);
        }
        self.finish(fields);
        writer
    }
}
