use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;

use parking_lot::Mutex;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;
use tempfile::{TempDir, tempdir};

use super::*;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

fn tiny() -> TempDir {
    tiny_in(Dtype::F32)
}

/// A whole model, of a few thousand weights, which every type of float holds exactly.
fn tiny_in(dtype: Dtype) -> TempDir {
    let folder = tempdir().unwrap();
    let config = json!({
        "model_type": "bert", "vocab_size": 4, "hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2,
        "intermediate_size": 100, "hidden_act": "gelu", "layer_norm_eps": 1e-12, "max_position_embeddings": 6,
        "type_vocab_size": 2,
    });
    let tokenizer = json!({
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "BertProcessing", "cls": ["^", 0], "sep": ["^", 0]},
        "model": {"type": "WordLevel", "unk_token": "?", "vocab": {"^": 0, "?": 1, "dog": 2, "man": 3}},
    });
    fs::write(folder.path().join(CONFIG), config.to_string()).unwrap();
    fs::write(folder.path().join(TOKENIZER), tokenizer.to_string()).unwrap();

    let tables = [("word", 4), ("position", 6), ("token_type", 2)];
    let mut shapes =
        tables.map(|(name, rows)| (format!("embeddings.{name}_embeddings.weight"), vec![rows, 8])).to_vec();
    let mut add = |name: String, shape: &[usize]| {
        shapes.extend([(format!("{name}.weight"), shape.to_vec()), (format!("{name}.bias"), vec![shape[0]])]);
    };
    add("embeddings.LayerNorm".into(), &[8]);
    for layer in ["encoder.layer.0", "encoder.layer.1"] {
        for name in ["self.query", "self.key", "self.value", "output.dense"] {
            add(format!("{layer}.attention.{name}"), &[8, 8]);
        }
        add(format!("{layer}.attention.output.LayerNorm"), &[8]);
        add(format!("{layer}.intermediate.dense"), &[100, 8]);
        add(format!("{layer}.output.dense"), &[8, 100]);
        add(format!("{layer}.output.LayerNorm"), &[8]);
    }
    let encode = |value: f32| match dtype {
        Dtype::F64 => f64::from(value).to_le_bytes().to_vec(),
        Dtype::F16 => half::f16::from_f32(value).to_le_bytes().to_vec(),
        Dtype::BF16 => half::bf16::from_f32(value).to_le_bytes().to_vec(),
        _ => value.to_le_bytes().to_vec(),
    };
    let data = Vec::from_iter(shapes.iter().map(|(name, shape)| {
        let value = |at: usize| (((at * at + name.len()) % 17) as f32 - 8.5) / 8.0;
        Vec::from_iter((0..shape.iter().product::<usize>()).map(value).flat_map(encode))
    }));
    let tensors = shapes.into_iter().zip(&data);
    let tensors = tensors.map(|((name, shape), data)| (name, TensorView::new(dtype, shape, data).unwrap()));
    fs::write(folder.path().join(WEIGHTS), safetensors::serialize(tensors, None).unwrap()).unwrap();
    folder
}

/// A hub that serves `folder` as every model, and the requests that it has had.
fn serve(folder: TempDir, sha256: Option<String>) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (endpoint, requests) = (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<_>>>::default());
    let seen = Arc::clone(&requests);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let head = Vec::from_iter(lines).join("\n");
            let file = head.split(' ').nth(1).unwrap().split_once("/main/").unwrap().1;
            let (status, body) = fs::read(folder.path().join(file)).map_or((404, vec![]), |body| (200, body));
            let from =
                head.lines().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-')?.parse().ok());
            let (status, body) = from.map_or((status, &body[..]), |from: usize| (206, &body[from..]));
            let etag = sha256.as_deref().filter(|_| file == WEIGHTS).unwrap_or("small");
            let headers = format!("x-repo-commit: {COMMIT}\r\netag: \"{etag}\"\r\ncontent-length: {}", body.len());
            seen.lock().push(head.clone());
            write!(stream, "HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n\r\n").unwrap();
            stream.write_all(if head.starts_with("GET") { body } else { &[] }).unwrap();
        }
    });
    (endpoint, requests)
}

fn hub(home: &TempDir, endpoint: &str, more: &[(&str, &str)]) -> Hub {
    let base = [("HF_HOME", home.path().to_str().unwrap()), ("HF_ENDPOINT", endpoint)];
    Hub::new(|name| base.iter().chain(more).find(|(key, _)| *key == name).map(|(_, value)| (*value).into())).unwrap()
}

fn failure<T>(result: Result<T>) -> String {
    format!("{:#}", result.err().unwrap())
}

#[test]
fn a_vector_depends_on_word_order_and_not_on_its_batch() {
    let model = Model::read(tiny().path()).unwrap();
    let texts = ["dog man", "man", "man dog", "", "dog man", &"dog ".repeat(50)];
    let together = model.passages(&texts).unwrap();
    let likeness = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    for (text, vector) in texts.iter().zip(&together) {
        assert!((likeness(vector, &model.query(text).unwrap()) - 1.0).abs() < 1e-5, "{text}");
    }
    assert_ne!(together[0], together[2]);
}

#[test]
fn every_type_of_float_gives_the_vector_that_another_implementation_does() {
    // From candle 0.9.2.
    let expected = [-0.48502, -0.69999, -0.06952, 0.34325, -0.05476, 0.28594, -0.15525, -0.20798_f32];
    for dtype in [Dtype::F32, Dtype::F64, Dtype::F16, Dtype::BF16] {
        let vector = Model::read(tiny_in(dtype).path()).unwrap().query("dog man").unwrap();
        assert_eq!(vector.len(), expected.len());
        assert!(vector.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4), "{dtype:?}: {vector:?}");
    }
    assert!(failure(Model::read(tiny_in(Dtype::I32).path())).contains("not quantized"));
}

#[test]
fn a_folder_that_cannot_serve_says_why() {
    let folder = tiny();
    fs::write(folder.path().join(WEIGHTS), "half a download").unwrap();
    assert!(failure(Model::read(folder.path())).starts_with(WEIGHTS));
    fs::remove_file(folder.path().join(TOKENIZER)).unwrap();
    assert!(failure(Model::read(folder.path())).contains("; tokenizer.json: "));
    fs::write(folder.path().join(CONFIG), r#"{"model_type": "gpt2"}"#).unwrap();
    assert!(failure(Model::read(folder.path())).contains(r#"model_type of "gpt2". Choose a BERT model"#));
}

#[test]
fn a_model_is_fetched_once_into_the_usual_cache() {
    let (home, (endpoint, requests)) = (tempdir().unwrap(), serve(tiny(), None));
    let offline = hub(&home, &endpoint, &[("HF_HUB_OFFLINE", "1")]);
    assert!(failure(offline.snapshot("acme/tiny", &|| ())).contains("Unset HF_HUB_OFFLINE"));
    assert!(requests.lock().is_empty());

    let online = hub(&home, &endpoint, &[("HF_TOKEN", "hf_secret")]);
    let snapshot = online.snapshot("acme/tiny", &|| ()).unwrap();
    assert_eq!(snapshot, home.path().join("hub/models--acme--tiny/snapshots").join(COMMIT));
    assert!(Model::read(&snapshot).is_ok());
    assert!(requests.lock().drain(..).all(|head| head.contains("Bearer hf_secret")));
    assert_eq!([online, offline].map(|hub| hub.snapshot("acme/tiny", &|| ()).unwrap()), [snapshot.clone(), snapshot]);
    assert!(requests.lock().is_empty());
}

#[test]
fn a_download_goes_on_where_it_stopped_and_two_at_once_fetch_once() {
    let (home, model) = (tempdir().unwrap(), tiny());
    let (weights, sha256) = (fs::read(model.path().join(WEIGHTS)).unwrap(), hub::sha256(&model.path().join(WEIGHTS)));
    let (endpoint, requests) = serve(model, sha256.ok());
    let snapshot = home.path().join("hub/models--acme--tiny/snapshots").join(COMMIT);
    let (partial, hub) = (snapshot.join("model.safetensors.incomplete"), hub(&home, &endpoint, &[]));
    fs::create_dir_all(&snapshot).unwrap();
    fs::write(&partial, "the start of another file").unwrap();
    assert!(failure(hub.snapshot("acme/tiny", &|| ())).ends_with("it arrived damaged") && !partial.exists());

    fs::write(&partial, &weights[..101]).unwrap();
    requests.lock().clear();
    let both = std::sync::Barrier::new(2);
    let fetch = || assert_eq!(hub.snapshot("acme/tiny", &|| _ = both.wait()).unwrap(), snapshot);
    std::thread::scope(|scope| _ = [scope.spawn(fetch), scope.spawn(fetch)]);
    assert_eq!(fs::read(snapshot.join(WEIGHTS)).unwrap(), weights);
    let downloads = Vec::from_iter(requests.lock().drain(..).filter(|head| head.starts_with("GET")));
    assert!(downloads.len() == 1 && downloads[0].contains("range: bytes=100-"), "{downloads:?}");
}

#[test]
fn a_damaged_download_and_a_wrong_name_never_enter_the_cache() {
    let (home, (endpoint, _)) = (tempdir().unwrap(), serve(tiny(), Some("0".repeat(64))));
    let damaging = hub(&home, &endpoint, &[]);
    for _ in 0..2 {
        assert!(failure(damaging.snapshot("acme/tiny", &|| ())).ends_with("model.safetensors: it arrived damaged"));
    }
    for name in ["../up", "a/b/c", "a b", "a/", ""] {
        assert!(failure(damaging.snapshot(name, &|| ())).contains("neither a folder nor a hub name"), "{name}");
    }
    let (endpoint, _) = serve(tempdir().unwrap(), None);
    assert!(failure(hub(&home, &endpoint, &[]).snapshot("acme/none", &|| ())).contains("no such model"));
}
