"""Question and function words, which a passage may lack and typists abbreviate."""

# Urdu, Hindi, then Roman spellings.
_WORDS = """
کیا क्या kya kia kyaa kyah
کیا किया kiya keya kiyaa
کون कौन kaun kon koun kaon
کونسا कौनसा konsa kaunsa kounsa
کونسی कौनसी konsi kaunsi kounsi
کونسے कौनसे konse kaunse konsay kounse
کس किस kis kiss
کسے किसे kise kisay
کسی किसी kisi kisee
کن किन kin
کب कब kab kb
کہاں कहाँ kahan kahaan kidhar
کیوں क्यों kyun kyon kiun kion kyu kiyun kiyon kyoon
کیسے कैसे kaise kese kaisay kesay kaisey
کیسا कैसा kaisa kesa
کیسی कैसी kaisi kesi
کتنا कितना kitna ktna
کتنی कितनी kitni ktni
کتنے कितने kitne kitnay kitney ktne
کا का ka kaa
کی की ki kee
کے के ke kay k key_
کہ कि keh
کو को ko
نے ने ne nay ney
سے से se sy sey say_
میں में mein main_ men_ me_ mai mei mien mn may_
پر पर par pe pr per_
تک तक tak tk
اور और aur aor or_
یا या ya yaa
ہے है hai hay hy hae hey_ he_
ہیں हैं hain hein hen hn
ہوں हूँ hoon hun hon
ہو हो ho
تھا था tha thaa
تھی थी thi thee
تھے थे thay thy the_ they_
تھیں थीं thin thein theen
ہوا हुआ hua huwa hoa hwa
ہوئی हुई hui huwi hoi huyi
ہوئے हुए hue huay huye huey huwe hoe hoye hoay
ہوتا होता hota
ہوتی होती hoti
ہوتے होते hote hotay
گیا गया gaya gya geya
گئی गई gai gayi gyi
گئے गए gaye gae gye gay_
کر कर kar kr
کرنا करना karna krna
کرنے करने karne krne karnay
کرتا करता karta krta
کرتی करती karti krti
کرتے करते karte krte kartay
کریں करें karen karein krein kren
جاتا जाता jata jaata
جاتی जाती jati jaati
جاتے जाते jate jaate jatay
سکتا सकता sakta skta
سکتی सकती sakti skti
سکتے सकते sakte skte saktay
چاہیے चाहिए chahiye chahie chahye chaiye
نہیں नहीं nahi nahin nhi nai nahen
نہ न na
یہ यह yeh ye yah
وہ वह woh wo vo vah voh
اس इस iss is_
اس उस uss us_
ان इन in_
ان उन un unn
جو जो jo
جس जिस jis
جب जब jab
بھی भी bhi bhee
ہی ही hi_
تو तो toh to_
ایک एक ek aik
لیے लिए liye lie liay liey
بارے बारे bare_ baare baray barey
ساتھ साथ sath saath
بعد बाद baad bad_
پہلے पहले pehle pahle pehlay
وجہ वजह wajah vajah waja
نام नाम naam nam
سال साल saal
مجھے मुझे mujhe mujhay mjhe
میرا मेरा mera
میری मेरी meri
میرے मेरे mere_ meray
ہم हम hum ham_
آپ आप aap ap
اپنے अपने apne apnay
اپنی अपनी apni
اپنا अपना apna
والا वाला wala vala
والی वाली wali vali
والے वाले wale walay vale
سا सा sa
سی सी si
اگر अगर agar
بتائیں बताएं batayen bataen batain batao
"""

# Other words that questions often have and passages lack. These are matched by sound.
_COMMON = {
    "Arabic": """
        سب زیادہ کم بڑا بڑی بڑے چھوٹا پہلا پہلی دوسرا دوسری دوسرے آخری کل بہت کچھ کوئی
        دیگر اہم عام خاص مشہور اصل ملک ممالک شہر علاقے جگہ مقام صوبے دنیا دن تاریخ مہینے
        وقت صدی عمر عرصہ دور دوران مدت تعداد فیصد قسم اقسام طرح طور مثال مطلب معنی مقصد
        چیز چیزیں حصہ حصے لوگ لوگوں شخص افراد کام بات لفظ زبان کتاب قیمت آبادی رقبہ
        فاصلہ لمبائی واقع موجود شامل استعمال پیدا پیدائش وفات انتقال شروع آغاز ختم قائم
        حاصل تیار تعلق مطابق ذریعے درمیان خلاف علاوہ بغیر اندر باہر قریب طرف ضرورت جانا
        جاتیں کہا کہتے کہلاتا بنا بنایا بنائی بنے دیا دی دیتا دیتے دینے لیا لی لکھا لکھی
        ملا ملی ملتا رہا رہی رہے رہتے رکھا رکھتا آیا آئی آئے آتا ہونا ہونے ہوگا ہوئیں
        گئیں کیے پایا پائے چاہتا جیتا جہاں جیسے جن انہوں انہیں اسے کیونکہ لیکن پھر جا گا
        گی گے""",
    "Devanagari": """
        सब सबसे ज़्यादा अधिक कम बड़ा बड़ी बड़े छोटा पहला पहली दूसरा दूसरी दूसरे अंतिम
        कुल बहुत कुछ कोई अन्य मुख्य आम प्रसिद्ध देश शहर क्षेत्र जगह स्थान राज्य दुनिया
        दिन तारीख महीने समय वर्ष सदी उम्र दौरान संख्या प्रतिशत प्रकार तरह रूप उदाहरण
        मतलब अर्थ कारण चीज़ हिस्सा लोग लोगों व्यक्ति काम बात शब्द भाषा किताब कीमत आबादी
        दूरी लंबाई स्थित शामिल उपयोग इस्तेमाल पैदा जन्म मृत्यु शुरू खत्म स्थापना प्राप्त
        तैयार अनुसार द्वारा बीच खिलाफ अलावा बिना अंदर बाहर पास ओर ज़रूरत जाना कहा कहते
        बना बनाया बनाई बने दिया दी देता देते देने लिया ली लिखा लिखी मिला मिली मिलता रहा
        रही रहे रहते रखा आया आई आए आता होना होने होगा किए पाया चाहता जीता जहाँ जैसे
        किसने किसका किसकी किसके किसको उन्होंने उन्हें उसे क्योंकि लेकिन फिर जा""",
}

_ROWS = [row.split() for row in _WORDS.strip().split("\n")]
# A trailing underscore marks a spelling that is as likely another word, so it is no evidence.
ROMAN = frozenset(word for row in _ROWS for word in row[2:] if word[-1] != "_" and len(word) > 1)
NATIVE = {
    script: {word.rstrip("_"): row[n] for row in _ROWS for word in row[2:]}
    for n, script in enumerate(("Arabic", "Devanagari"))
}
COMMON = {script: [*NATIVE[script].values(), *words.split()] for script, words in _COMMON.items()}
ENGLISH = frozenset(
    """
        what when where who whom whose which why how was were did does are has have had
        can could should would will of and for with from that this these those many much
        an by at on it its his her their my your i you not about tell name""".split()
)
