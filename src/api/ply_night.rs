//! A night that counts the positions of a ply: build, certify, verify and check.

use std::path::{Path, PathBuf};

use base::error::{Error, ErrorKind, Result};
use base::fs::output::OutputFile;
use base::options::Options;
use certificates::{FormationCheck, FormationsChecked, PlyCertificate};
use plies::cost;
use plies::query::stats::PlyStats;
use plies::verify::check::Verification;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::overnight::{RESULT, build_json, checked_plies, disagreement, verify_and_repair};
use super::{Build, Forecast, Store};

/// Counts a ply by formation, verifies the store, checks the count by the second method, and
/// leaves the result in the store. It goes on from what an earlier run has done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OvernightPly {
    /// The plies to build. It needs one root.
    pub build: Build,
    /// The share of the last ply's positions to recount; 0 for none. It is 1% unless changed.
    pub share: f64,
    /// A file to write the certificate to.
    pub certificate: Option<PathBuf>,
}

/// What an [`OvernightPly`] run has done. Every check in it has agreed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlyNight {
    /// Each ply, from ply 0.
    pub plies: Vec<PlyStats>,
    /// The certificate of the last.
    pub certificate: PlyCertificate,
    /// What checking the store found, and which files were repaired.
    pub verification: Verification,
    /// The check by the second method, unless none was asked for.
    pub checked: Option<FormationsChecked>,
    /// The file that holds the result.
    pub file: PathBuf,
}

impl OvernightPly {
    /// With the usual check, and no file for the certificate.
    pub fn new(build: Build) -> OvernightPly {
        OvernightPly { build, share: 0.01, certificate: None }
    }

    /// Does what is missing in the store in `dir`. Each step is announced as a note.
    ///
    /// # Errors
    ///
    /// `Disagreement`, if a check or a published count disagrees. Otherwise as its steps.
    pub fn run(&self, dir: impl AsRef<Path>, options: &Options) -> Result<PlyNight> {
        let dir = dir.as_ref();
        let context = options.context()?;
        self.certificate.iter().try_for_each(|path| PlyCertificate::check_path(path, options))?;

        context.note("building");
        let build = || {
            let certificate = self.build.certify(dir, options)?;
            Ok((certificate, checked_plies(&self.build, &Store::open(dir)?)?))
        };
        let verify = || verify_and_repair(&self.build, dir, false, options);
        let mut repaired = Vec::new();
        let (certificate, plies) = build().or_else(|error: Error| {
            if error.kind() != ErrorKind::Damaged {
                return Err(error);
            }
            repaired = verify()?.repaired;
            build()
        })?;
        let file = dir.join(format!("result-{}.json", self.build.ply));
        RESULT.check(&file, options.replace)?;
        if certificate.agrees_with_published() == Some(false) {
            return Err(disagreement("the certificate DISAGREES with the published counts"));
        }
        let mut verification = verify()?;
        verification.repaired.extend(repaired);

        let mut checked = None;
        if self.share > 0.0 {
            context.note("checking by the second method");
            let mut check = FormationCheck::new(certificate.clone());
            check.share = self.share;
            if !checked.insert(check.run(dir, options)?).is_confirmed() {
                return Err(disagreement("the second method DISAGREES with the count"));
            }
        }
        self.certificate.iter().try_for_each(|path| certificate.write(path, options))?;
        let night = PlyNight { plies, certificate, verification, checked, file };
        let text = serde_json::to_string(&night).expect("JSON can hold a night") + "\n";
        OutputFile::create(&night.file, &RESULT, options.replace)?.finish_with(text.as_bytes())?;
        Ok(night)
    }

    /// Estimates the whole night's time and disk, and writes nothing.
    ///
    /// # Errors
    ///
    /// As [`Build::forecast`].
    pub fn forecast(&self, dir: impl AsRef<Path>, options: &Options) -> Result<Forecast> {
        let mut forecast = self.build.forecast_certificate(dir, options)?;
        let stored = forecast.plies.iter().filter(|ply| ply.bytes > 0);
        let verifying = stored.map(|ply| ply.unique as f64).sum::<f64>() * cost::VERIFY_SECONDS;
        let last = forecast.plies.last().map_or(0.0, |ply| ply.unique as f64);
        let recounting = self.share * last * cost::RECOUNT_SECONDS;
        forecast.checking_seconds =
            (verifying + recounting) / options.budget()?.busy_cores() as f64;
        Ok(forecast)
    }
}

/// As `{"build", "certificate", "verify", "check"}`. The certificate has only its totals.
impl Serialize for PlyNight {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let object = json!({
            "build": build_json(&self.certificate.root().to_string(), &self.plies),
            "certificate": self.certificate.totals_json(),
            "verify": self.verification,
            "check": self.checked,
        });
        object.serialize(serializer)
    }
}
