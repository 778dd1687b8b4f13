//! Runs in the provider's own pod: in a fork of a warm process where that is sure to match a new one, or else cold.

mod folders;
mod process;
mod program;
mod warm;

use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::OnceCell;

use self::program::Program;
use self::warm::Pool;
use super::{Execution, Executor, ExecutorError, Place, PreparedRun};
use crate::ansible::metrics::Metrics;
use crate::k8s::lease::Term;
use crate::managed::Deadline;
use crate::text;

const COMMAND_LINES_LIMIT: usize = 10_000;

pub(in crate::ansible) struct Local {
    root: PathBuf,
    /// Where each run has a folder for its sockets and temporary files.
    pub runs: PathBuf,
    program: OnceCell<Program>,
    warm: Option<Pool>,
    metrics: Metrics,
}

#[async_trait]
impl Executor for Local {
    async fn start(&self, run: &PreparedRun, term: &Term) -> Result<Box<dyn Execution>, ExecutorError> {
        let program = self.program().await?;
        if let Some(pool) = self.warm.as_ref().filter(|_| program.can_stay_warm()) {
            match pool.start(program, run, term).await {
                Ok(process) => {
                    self.metrics.count_start("warm");
                    return Ok(Box::new(process));
                }
                Err(obstacle) => tracing::info!("the run is cold: {}", text::shorten(&obstacle.to_string(), 500)),
            }
        }
        self.metrics.count_start("cold");
        Ok(Box::new(program.start(&run.place, &run.request, term)?))
    }
}

impl Local {
    /// Without `keep_warm_for`, every run is cold.
    pub fn new(work_dir: &Path, keep_warm_for: Option<Duration>, metrics: Metrics) -> Self {
        let (root, runs) = (work_dir.join(".python"), folders::claim(work_dir));
        let warm = keep_warm_for.map(|idle_timeout| Pool::new(root.join("warm"), idle_timeout));
        Self { root, runs, program: OnceCell::new(), warm, metrics }
    }

    /// Where Python, Ansible and the embedded package are.
    pub async fn python_files(&self) -> Result<&[PathBuf], ExecutorError> {
        Ok(&self.program().await?.files)
    }

    /// Runs a job that is no playbook, such as git, to its end. Returns the lines of its standard output.
    pub async fn output_of(
        &self,
        place: &Place,
        job: &Value,
        deadline: &Deadline,
    ) -> Result<Vec<String>, ExecutorError> {
        let mut process = Box::new(self.program().await?.start(place, job, &deadline.term)?);
        let mut lines = Vec::new();
        let read = async {
            while let Some(line) = process.next_line().await? {
                lines.extend((lines.len() < COMMAND_LINES_LIMIT).then_some(line));
            }
            Ok(())
        };
        let read = tokio::select! {
            read = read => read,
            cause = deadline.reached() => Err(ExecutorError::Failed(cause)),
        };
        let ended = process.finish().await;
        read?;
        match ended.status {
            Some(status) if status.success() => Ok(lines),
            _ => Err(ExecutorError::Failed(ended.last_words())),
        }
    }

    /// Set up by the first run, so that an idle provider starts no process.
    async fn program(&self) -> Result<&Program, ExecutorError> {
        self.program.get_or_try_init(|| Program::set_up(&self.root, &self.runs)).await
    }
}
